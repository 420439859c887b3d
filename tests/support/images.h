#pragma once

#include <numeric>

#include "common/image.h"

namespace scanstain::testing {

inline Image16 noise_image(const Rect& rect, uint32_t seed, uint32_t highest = 65535) {
  Image16 image(rect);
  for (size_t i = 0; i < image.pixels.size(); ++i)
    image.pixels[i] = static_cast<uint16_t>(hashed_bits(seed, static_cast<uint32_t>(i)) % (highest + 1));
  return image;
}

/// `value(x, y)`, rounded and clipped to 16 bits.
template <class Value>
Image16 drawn(const Rect& rect, const Value& value) {
  Image16 image(rect);
  for_each_pixel(rect, [&](int x, int y) {
    image.at(x, y) = static_cast<uint16_t>(std::clamp(round_int(value(x, y)), 0, 65535));
  });
  return image;
}

inline std::vector<int> shuffled_indices(int count, uint32_t seed) {
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  Random random(seed);
  for (int i = count - 1; i > 0; --i) std::swap(indices[i], indices[random.below(i + 1)]);
  return indices;
}

}  // namespace scanstain::testing
