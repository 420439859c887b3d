#pragma once

#include "io/readers/slide_file.h"

namespace scanstain {

bool is_ome_xml(std::string_view description);

/// `xml` is from the file at `path`. A part that points to another file for its metadata gives all channels of the
/// scenes, focal planes and time points that it holds. If that file is missing, the result has no scenes, and `files`
/// names it first.
SlideFile open_ome_tiff(const Path& path, std::string_view xml, int level);

}  // namespace scanstain
