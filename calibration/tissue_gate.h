#pragma once

#include "calibration/levels.h"

namespace scanstain {

/// Tells tissue from glass. It is cautious: any structure that reaches 4% of the range is tissue, and the patches
/// next to tissue are processed too.
class TissueGate {
 public:
  /// It looks at `patches` whenever it is asked, so they may still be filling in.
  TissueGate(const Image<Patch>& patches, double patch_side_um, const Levels& levels)
      : patches_(patches), patch_side_um_(patch_side_um), levels_(levels) {}

  /// Whether any of `rect`, on a grid of `pixel_size_um`, is to be processed.
  bool passes(const Rect& rect, double pixel_size_um) const;
  double tissue_mm2(const Rect& rect, double pixel_size_um) const;
  /// Sets the pixels on glass to zero.
  void clear_glass(Image16& image, double pixel_size_um) const;

  /// The columns and rows of the patches.
  const Rect& patches() const { return patches_.rect; }
  bool is_tissue(int column, int row) const;
  bool is_processed(int column, int row) const { return has_tissue_near({column, row, 1, 1}); }
  double patch_side_um() const { return patch_side_um_; }

 private:
  bool has_tissue_near(const Rect& some_patches) const;

  const Image<Patch>& patches_;
  double patch_side_um_;
  Levels levels_;
};

}  // namespace scanstain
