#pragma once

#include <array>
#include <span>

#include "common/image.h"

namespace scanstain {

struct OutlinedPicture {
  /// Red, green and blue with 255 for white, and the share of the pixel that a structure covers, of 255.
  Image<std::array<uint8_t, 4>> pixels;
  std::vector<std::pair<int, int>> structures, tissue;  ///< Places on which crops are centred.
};

/// Draws crops of brightfield pictures with the augmentations of the consecutive-sections paper, and with other stains'
/// colours.
class GlomerulusSampler {
 public:
  /// Each picture must have tissue. Throws if none has a structure.
  explicit GlomerulusSampler(std::vector<OutlinedPicture> pictures);
  void operator()(Random& random, int side_px, std::span<float> input, std::span<float> target) const;

 private:
  std::vector<OutlinedPicture> pictures_;
};

}  // namespace scanstain
