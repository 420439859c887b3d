#pragma once

#include "common/file.h"
#include "common/image.h"

namespace scanstain {

/// Reads `part` of an uncompressed little-endian image that starts at `offset`.
inline Image16 read_raw_pixels(const File& file, uint64_t offset, int width, int pixel_bytes, const Rect& part) {
  Image16 image(part);
  const int rows_at_once = part.width == width ? part.height : 1;
  const size_t count = static_cast<size_t>(rows_at_once) * part.width;
  std::vector<uint8_t> narrow(pixel_bytes == 1 ? count : 0);
  for (int y = part.y; y < part.bottom(); y += rows_at_once) {
    void* to = pixel_bytes == 1 ? static_cast<void*>(narrow.data()) : &image.at(part.x, y);
    file.read(offset + (static_cast<uint64_t>(y) * width + part.x) * pixel_bytes, to, count * pixel_bytes);
    std::copy(narrow.begin(), narrow.end(), &image.at(part.x, y));
  }
  return image;
}

}  // namespace scanstain
