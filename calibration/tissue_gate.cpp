#include "calibration/tissue_gate.h"

namespace scanstain {

bool TissueGate::is_tissue(int column, int row) const {
  constexpr double kDimmestTissue = 0.04;
  const Patch& patch = patches_.at(column, row);
  if (patch.has_zeros && levels_.zeros_are_fill) return false;  // the structure may be the edge of the scan
  return levels_.has_signal && patch.structured &&
         levels_.range(RangeRule::kFromBackground).normalise(patch.brightest_block) >= kDimmestTissue;
}

bool TissueGate::has_tissue_near(const Rect& some_patches) const {
  const Rect near = some_patches.grown(1).intersection(patches_.rect);
  for (int row = near.y; row < near.bottom(); ++row)
    for (int column = near.x; column < near.right(); ++column)
      if (is_tissue(column, row)) return true;
  return false;
}

bool TissueGate::passes(const Rect& rect, double pixel_size_um) const {
  const Rect touched = rect.scaled(pixel_size_um / patch_side_um_).intersection(patches_.rect);
  return !touched.empty() && has_tissue_near(touched);
}

double TissueGate::tissue_mm2(const Rect& rect, double pixel_size_um) const {
  const double patch_px = patch_side_um_ / pixel_size_um;
  const auto shared_px = [&](int patch, double first, double end) {
    return std::max(0.0, std::min(end, (patch + 1) * patch_px) - std::max(first, patch * patch_px));
  };
  double pixels = 0;
  for_each_pixel(rect.scaled(1 / patch_px).intersection(patches_.rect), [&](int column, int row) {
    if (is_tissue(column, row))
      pixels += shared_px(column, rect.x, rect.right()) * shared_px(row, rect.y, rect.bottom());
  });
  return pixels * pixel_size_um * pixel_size_um * 1e-6;
}

void TissueGate::clear_glass(Image16& image, double pixel_size_um) const {
  const double patch_px = patch_side_um_ / pixel_size_um;
  for_each_pixel(image.rect.scaled(1 / patch_px).intersection(patches_.rect), [&](int column, int row) {
    if (is_processed(column, row)) return;
    const Rect glass = Rect{column, row, 1, 1}.scaled(patch_px).intersection(image.rect);
    for_each_pixel(glass, [&](int x, int y) { image.at(x, y) = 0; });
  });
}

}  // namespace scanstain
