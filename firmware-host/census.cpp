#include "firmware-host/census.h"

#include <utility>

#include "common/error.h"

namespace scanstain {
namespace {

constexpr double kSquareUm = 100;

int squares_a_bin(const SlideGrid& slide) {
  constexpr double kMostBinsASide = 80;
  const double longest_um = std::max(slide.bounds.width, slide.bounds.height) * slide.pixel_size_um;
  return ceil_int(longest_um / kMostBinsASide / kSquareUm);
}

}  // namespace

std::string counts_sentence(const Counts& counts) {
  return text(counts.total, " nuclei; predicted ", counts.cd3, " CD3+ and ", counts.cd8, " CD8+");
}

void Holdings::add(const Cell& cell, bool is_flagged) {
  counts.add(cell.cd3_positive, cell.cd8_positive);
  if (is_flagged) flagged.add(cell.cd3_positive, cell.cd8_positive);
  expected[0] += cell.cd3_probability;
  expected[1] += cell.cd8_probability;
}

double Holdings::density(int64_t Counts::* kind, double area_mm2) const {
  const double usable_mm2 = area_mm2 - flagged_mm2;
  return usable_mm2 > 1e-6 * area_mm2 ? static_cast<double>(counts.*kind - flagged.*kind) / usable_mm2 : NAN;
}

void Census::add_tile(const TileQuality& tile, std::span<const Cell> cells, double pixel_size_um) {
  quality.add(tile, cells, pixel_size_um);
  const bool is_flagged = tile.flag() != nullptr;
  if (is_flagged) flagged_mm2 += tile.tissue_mm2;
  const double to_squares = pixel_size_um / kSquareUm;
  for (const Cell& cell : cells) {
    Counts& square = squares_[{floor_int(cell.centroid.x * to_squares), floor_int(cell.centroid.y * to_squares)}];
    square.add(cell.cd3_positive, cell.cd8_positive);
    add(cell, is_flagged);
  }
}

void Census::conclude(const SlideGrid& slide, const TissueGate& gate) {
  const int side = squares_a_bin(slide);
  bin_um = side * kSquareUm;
  bins = Image<Counts>(slide.bounds_at(bin_um));
  for (const auto& [place, square] : std::exchange(squares_, {})) {
    bins.at(std::min(place.first / side, bins.rect.width - 1), std::min(place.second / side, bins.rect.height - 1)) +=
        square;
  }
  const std::pair<double, double> extent = slide.extent_at(gate.patch_side_um());
  const double patch_mm2 = gate.patch_side_um() * gate.patch_side_um() * 1e-6;
  for_each_pixel(gate.patches(), [&](int column, int row) {
    const double area_mm2 = std::min(1.0, extent.first - column) * std::min(1.0, extent.second - row) * patch_mm2;
    if (gate.is_tissue(column, row)) tissue_mm2 += area_mm2;
    if (!gate.is_processed(column, row)) skipped_mm2 += area_mm2;
  });
}

}  // namespace scanstain
