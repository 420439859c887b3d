#include "calibration/tissue_gate.h"

namespace scanstain {

TissueGate::TissueGate(const Image<Patch>& patches, double patch_side_um, const SlideStatistics& statistics)
    : patch_side_um_(patch_side_um), tissue_(patches.rect), processed_(patches.rect) {
  if (!statistics.has_signal) return;
  constexpr double kDimmestTissue = 0.04;
  const IntensityRange range = statistics.range(RangeRule::kFromBackground);
  for_each_pixel(patches.rect, [&](int column, int row) {
    const Patch& patch = patches.at(column, row);
    if (!patch.structured || range.normalise(patch.brightest_block) < kDimmestTissue) return;
    if (patch.has_zeros && statistics.zeros_are_fill) return;  // the structure may be the edge of the scan
    tissue_.at(column, row) = 1;
    for_each_pixel(Rect{column, row, 1, 1}.grown(1).intersection(patches.rect),
                   [&](int x, int y) { processed_.at(x, y) = 1; });
  });
}

bool TissueGate::passes(const Rect& rect, double pixel_size_um) const {
  bool any = false;
  for_each_pixel(rect.scaled(pixel_size_um / patch_side_um_).intersection(processed_.rect),
                 [&](int column, int row) { any |= processed_.at(column, row) != 0; });
  return any;
}

void TissueGate::clear_glass(Image16& image, double pixel_size_um) const {
  const double patch_px = patch_side_um_ / pixel_size_um;
  for_each_pixel(image.rect.scaled(1 / patch_px).intersection(processed_.rect), [&](int column, int row) {
    if (processed_.at(column, row) != 0) return;
    const Rect glass = Rect{column, row, 1, 1}.scaled(patch_px).intersection(image.rect);
    for_each_pixel(glass, [&](int x, int y) { image.at(x, y) = 0; });
  });
}

}  // namespace scanstain
