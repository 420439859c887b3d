#pragma once

#include <vector>

#include "common/image.h"

namespace scanstain {

/// What one small square of a slide looks like, measured without knowing the slide's exposure or offset.
struct Patch {
  /// Whether intensity varies over the width of a nucleus far more than pixel noise explains. Flat fill, noise, hot
  /// pixels and smooth shading do not.
  bool structured = false;
  bool has_zeros = false;
  uint16_t brightest_block = 0;
};

/// A patch is 8 x 8 blocks, and a block is about 5 um wide. Patches are at most 128 pixels wide.
int patch_side_px(double pixel_size_um);

/// A histogram of 16-bit values.
class Histogram {
 public:
  static constexpr int kBins = 1 << 16;

  void add(uint16_t value) { ++counts_[value]; }
  void add(const Histogram& other);
  uint64_t operator[](int value) const { return counts_[value]; }
  uint64_t count(int lowest = 0) const;
  /// Among the values from `lowest` up; `lowest` if there are none.
  int quantile(double share, int lowest = 0) const;

 private:
  std::vector<uint64_t> counts_ = std::vector<uint64_t>(kBins);
};

/// Counts from which a slide's statistics follow. They are whole numbers, so the order of adding does not matter.
struct Survey {
  /// Of structured patches only, so that no amount of glass changes the statistics.
  struct Tally {
    Histogram pixels, block_means;
    Histogram inner_block_means;  ///< Without the patches that have a whole side on glass.
    Histogram noise;              ///< A patch's pixel noise, in sixteenths of a grey level.
  };
  Tally without_zeros, with_zeros;
  uint64_t patches_without_zeros = 0;  ///< Structured or not.

  /// Returns the patches of `image`, indexed by column and row. Its corner must be a multiple of the patch side.
  Image<Patch> add(const Image16& image, int patch_px);
  void add(const Survey& other);
};

}  // namespace scanstain
