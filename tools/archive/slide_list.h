#pragma once

#include <vector>

#include "common/file.h"

namespace scanstain {

struct ListedSlide {
  Path path;
  Path name;  ///< Of its result folder, within the output. It repeats the subfolders that the slide was found in.
};

/// The given files, and the slides in and below the given folders, each once. Hidden files, results and `output` are
/// passed over. A folder of raw frames is listed itself. Slides keep the names that their results in `output` have.
std::vector<ListedSlide> list_slides(const std::vector<Path>& inputs, const Path& output);

}  // namespace scanstain
