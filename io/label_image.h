#pragma once

#include <functional>

#include "common/progress.h"
#include "common/thread_pool.h"
#include "io/slide.h"

namespace scanstain {

/// Gives an image for each channel. It is called from the workers.
using TileSource = std::function<std::vector<Image<int>>(const Rect& tile)>;

/// An OME-TIFF with the size, pixel size, bits and channels of `info`, and no pyramid.
void write_flat_image(File& file, const SlideInfo& info, const TileSource& source, ThreadPool& pool,
                      Progress& progress);

/// On the slide's grid, with 16 bits or, if they are too few for `count` labels, 32.
void write_label_image(File& file, SlideInfo grid, const char* name, int64_t count,
                       const std::function<Image<int>(const Rect& tile)>& labels, ThreadPool& pool, Progress& progress);

}  // namespace scanstain
