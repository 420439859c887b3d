#pragma once

#include "firmware-host/nucleus_set.h"

namespace scanstain {

/// An OME-TIFF on the slide's grid in which each nucleus has its id, with 16 bits or, if they are too few, 32.
void write_label_image(File& file, const NucleusSet& nuclei, const SlideInfo& grid, ThreadPool& pool,
                       Progress& progress);

}  // namespace scanstain
