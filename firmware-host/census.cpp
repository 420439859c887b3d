#include "firmware-host/census.h"

namespace scanstain {
namespace {

double choose_bin_um(const SlideGrid& slide) {
  constexpr double kStepUm = 100, kMostBinsASide = 80;
  const double longest_um = std::max(slide.bounds.width, slide.bounds.height) * slide.pixel_size_um;
  return kStepUm * std::ceil(longest_um / kMostBinsASide / kStepUm);
}

}  // namespace

Census::Census(const SlideGrid& slide, const TissueGate& gate)
    : bin_um(choose_bin_um(slide)), bins(slide.bounds_at(bin_um)), pixel_size_um_(slide.pixel_size_um) {
  const std::pair<double, double> extent = slide.extent_at(gate.patch_side_um());
  const double patch_mm2 = gate.patch_side_um() * gate.patch_side_um() * 1e-6;
  for_each_pixel(gate.tissue().rect, [&](int column, int row) {
    const double area_mm2 = std::min(1.0, extent.first - column) * std::min(1.0, extent.second - row) * patch_mm2;
    if (gate.tissue().at(column, row) != 0) tissue_mm2 += area_mm2;
    if (gate.processed().at(column, row) == 0) skipped_mm2 += area_mm2;
  });
}

void Census::add(std::span<const Cell> cells) {
  const double to_bins = pixel_size_um_ / bin_um;
  for (const Cell& cell : cells) {
    Counts& bin = bins.at(std::min(floor_int(cell.centroid.x * to_bins), bins.rect.width - 1),
                          std::min(floor_int(cell.centroid.y * to_bins), bins.rect.height - 1));
    for (Counts* sum : {&counts, &bin}) {
      ++sum->total;
      sum->cd3 += cell.cd3_positive ? 1 : 0;
      sum->cd8 += cell.cd8_positive ? 1 : 0;
    }
  }
}

}  // namespace scanstain
