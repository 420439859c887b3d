#pragma once

#include "firmware-host/network_runner.h"
#include "sections/reduced_slide.h"
#include "sections/structure.h"

namespace scanstain {

/// Runs a glomerulus model in overlapping windows, leaves out small components and closes holes. They come in raster
/// order, and are named by their numbers from 1. Only the network's pixels `within` are looked at.
std::vector<Structure> find_glomeruli(const ReducedSlide& slide, const Rect& within, NetworkRunner& runner,
                                      ThreadPool& pool, Progress& progress);
std::vector<Structure> find_glomeruli(const ColourSlide& slide, double pixel_size_um, NetworkRunner& runner,
                                      const Path& scratch_folder, ThreadPool& pool, Progress& progress);

}  // namespace scanstain
