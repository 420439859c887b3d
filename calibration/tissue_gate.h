#pragma once

#include "calibration/slide_statistics.h"

namespace scanstain {

/// Tells tissue from glass. It is cautious: any structure that reaches 4% of the range is tissue, and the patches
/// next to tissue are processed too.
class TissueGate {
 public:
  TissueGate(const Image<Patch>& patches, double patch_side_um, const SlideStatistics& statistics);

  /// Whether any of `rect`, on a grid of `pixel_size_um`, is to be processed.
  bool passes(const Rect& rect, double pixel_size_um) const;
  /// Sets the pixels on glass to zero.
  void clear_glass(Image16& image, double pixel_size_um) const;

  /// Patches with tissue, and patches that are processed, indexed by column and row.
  const Image<uint8_t>& tissue() const { return tissue_; }
  const Image<uint8_t>& processed() const { return processed_; }
  double patch_side_um() const { return patch_side_um_; }

 private:
  double patch_side_um_;
  Image<uint8_t> tissue_, processed_;
};

}  // namespace scanstain
