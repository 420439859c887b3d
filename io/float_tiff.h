#pragma once

#include <vector>

#include "common/file.h"
#include "common/image.h"

namespace scanstain {

/// A TIFF with one float32 channel and at most 2^24 pixels. Throws on anything else.
ImageF read_float_tiff(const Path& path);
/// A page for each plane, uncompressed.
void write_float_tiff(File& file, const std::vector<ImageF>& planes);

}  // namespace scanstain
