#pragma once

#include "tools/training/stained_set.h"

namespace scanstain {

/// With fewer than `every` in all the last is held out; a single one never is.
bool is_held_out(size_t index, size_t count, size_t every);

struct Split {
  std::vector<Part> training, validation;  ///< In order of image, each of which has at most one part on a side.
  std::vector<Place> places;               ///< Within the training parts.
  std::string description;                 ///< Of the training side, as a sentence.
};

/// Holds out every Nth slide if there are several. Otherwise it holds out regions: every Nth file, or the last Nth of
/// the patches, or a band with an Nth of a single file's nuclei. Throws if either side would have no tissue.
Split split_set(const StainedSet& set, int every, int crop_px);

}  // namespace scanstain
