#include "firmware-host/census.h"

#include "common/error.h"

namespace scanstain {
namespace {

double choose_bin_um(const SlideGrid& slide) {
  constexpr double kStepUm = 100, kMostBinsASide = 80;
  const double longest_um = std::max(slide.bounds.width, slide.bounds.height) * slide.pixel_size_um;
  return kStepUm * std::ceil(longest_um / kMostBinsASide / kStepUm);
}

}  // namespace

std::string counts_sentence(const Counts& counts) {
  return text(counts.total, " nuclei; predicted ", counts.cd3, " CD3+ and ", counts.cd8, " CD8+");
}

Census::Census(const SlideGrid& slide) : bin_um(choose_bin_um(slide)), bins(slide.bounds_at(bin_um)), slide_(slide) {}

void Census::measure_areas(const TissueGate& gate) {
  const std::pair<double, double> extent = slide_.extent_at(gate.patch_side_um());
  const double patch_mm2 = gate.patch_side_um() * gate.patch_side_um() * 1e-6;
  for_each_pixel(gate.patches(), [&](int column, int row) {
    const double area_mm2 = std::min(1.0, extent.first - column) * std::min(1.0, extent.second - row) * patch_mm2;
    if (gate.is_tissue(column, row)) tissue_mm2 += area_mm2;
    if (!gate.is_processed(column, row)) skipped_mm2 += area_mm2;
  });
}

void Census::add(std::span<const Cell> cells) {
  const double to_bins = slide_.pixel_size_um / bin_um;
  for (const Cell& cell : cells) {
    Counts& bin = bins.at(std::min(floor_int(cell.centroid.x * to_bins), bins.rect.width - 1),
                          std::min(floor_int(cell.centroid.y * to_bins), bins.rect.height - 1));
    for (Counts* sum : {&counts, &bin}) sum->add(cell.cd3_positive, cell.cd8_positive);
  }
}

}  // namespace scanstain
