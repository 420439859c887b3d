#include "firmware-host/slide_quality.h"

#include "io/csv_text.h"
#include "io/html_page.h"

namespace scanstain {
namespace {

constexpr double kStepsAMicrometre = 10;

}  // namespace

void SlideQuality::add(const TileQuality& tile, std::span<const Cell> cells, double pixel_size_um) {
  if (tile.tissue_mm2 == 0) return;
  pixel_size_um_ = pixel_size_um;
  tiles_.push_back(tile);
  whole_ += tile.signals;
  nuclei_ += std::ssize(cells);
  for (const Cell& cell : cells)
    ++diameters_[round_int(kStepsAMicrometre * 2 * std::sqrt(cell.area_px / std::numbers::pi) * pixel_size_um)];
}

double SlideQuality::flagged_px(double left, double right, double y) const {
  auto tile = std::ranges::partition_point(tiles_, [&](const TileQuality& one) {
    return one.rect.bottom() <= y || (one.rect.y <= y && one.rect.right() <= left);
  });
  double length = 0;
  for (; tile != tiles_.end() && tile->rect.y <= y && tile->rect.x < right; ++tile)
    if (tile->flag() != nullptr)
      length += std::min<double>(right, tile->rect.right()) - std::max<double>(left, tile->rect.x);
  return length;
}

double SlideQuality::nucleus_diameter_um() const {
  int64_t seen = 0;
  for (const auto& [steps, count] : diameters_)
    if (2 * (seen += count) >= nuclei_) return steps / kStepsAMicrometre;
  return NAN;
}

std::vector<QualityWarning> SlideQuality::warnings() const {
  // docs/performance.md has the trials from which these come.
  constexpr double kMentionedShare = 0.02, kLeastJudgedMm2 = 0.01;
  constexpr double kSmallestUm = 5.6, kLargestUm = 14, kFinestFocus = 1.5, kSmoothFocus = 0.5;
  constexpr double kLeastExplained = 0.4, kLeastLikeness = 0.53;
  double tissue_mm2 = 0, blurred_mm2 = 0, saturated_mm2 = 0;
  for (const TileQuality& tile : tiles_) {
    tissue_mm2 += tile.tissue_mm2;
    if (tile.flag() != nullptr) (tile.signals.is_saturated() ? saturated_mm2 : blurred_mm2) += tile.tissue_mm2;
  }
  std::vector<QualityWarning> found;
  for (const auto& [kind, area_mm2, words] :
       {std::tuple("out-of-focus", blurred_mm2, "out of focus"), std::tuple("saturated", saturated_mm2, "saturated")})
    if (area_mm2 > kMentionedShare * tissue_mm2)
      found.push_back(
          {kind, text(fixed(100 * area_mm2 / tissue_mm2, 0), "% of the tissue (", fixed(area_mm2, 2), " mm²) is ",
                      words, ". Its cells are counted, but it is left out of the densities.")});
  if (tissue_mm2 < kLeastJudgedMm2) return found;
  const double diameter_um = nucleus_diameter_um();
  if (diameter_um > kLargestUm || (whole_.explained_share() < kLeastExplained && whole_.focus() < kSmoothFocus)) {
    found.push_back({"pixel-size",
                     "The nuclei look too large, so the counts are unreliable. Either the pixels are smaller than is "
                     "stated, or the slide is out of focus. Check the pixel size."});
    return found;
  }
  if (diameter_um < kSmallestUm || (pixel_size_um_ <= kQualityPixelUm && whole_.focus() > kFinestFocus))
    found.push_back(
        {"pixel-size",
         "The nuclei look too small, so the counts are unreliable. The pixels may be larger than is stated. "
         "Check the pixel size."});
  if (nuclear_likeness() < kLeastLikeness)
    found.push_back({"not-nuclear",
                     "The channel does not look like a nuclear stain, so the counts are unreliable. Check that it is "
                     "Hoechst or DAPI."});
  return found;
}

std::string SlideQuality::table() const {
  const auto figure = [](double value) { return std::isfinite(value) ? Json(std::round(value * 1e5) / 1e5) : Json(); };
  std::string csv = "x,y,width,height,tissue_area_mm2,focus,saturated_share,nuclear_likeness,flag\n";
  for (const TileQuality& tile : tiles_)
    csv += csv_line({tile.rect.x, tile.rect.y, tile.rect.width, tile.rect.height, figure(tile.tissue_mm2),
                     figure(tile.signals.focus()), figure(tile.signals.saturated_share),
                     figure(tile.signals.nuclear_likeness()), tile.flag() != nullptr ? tile.flag() : ""});
  return csv;
}

}  // namespace scanstain
