#include "firmware-host/region_census.h"

#include "common/error.h"

namespace scanstain {

RegionCensus::RegionCensus(const std::vector<Region>& annotations, const SlideGrid& slide)
    : pixel_size_um_(slide.pixel_size_um) {
  constexpr double kMostCrossings = 5e8;
  std::map<std::string, std::vector<Ring>> by_class;
  double crossings = 0;
  for (const Region& region : annotations) {
    regions.push_back({{}, region.name, region.classification, region.id, Polygons(region.rings, slide.bounds)});
    if ((crossings += regions.back().polygons.crossings()) > kMostCrossings)
      throw Error("the regions' outlines are too long and intricate; simplify them");
    std::vector<Ring>& rings = by_class[region.classification.empty() ? region.name : region.classification];
    rings.insert(rings.end(), region.rings.begin(), region.rings.end());
  }
  for (const auto& [name, rings] : by_class) classes.push_back({{}, name, "", "", Polygons(rings, slide.bounds)});
  const auto is_outside = [](const Tally& region) { return region.polygons.bounds().empty(); };
  if (!regions.empty() && std::all_of(regions.begin(), regions.end(), is_outside))
    throw Error("every region lies outside the slide's ", slide.bounds.width, " x ", slide.bounds.height,
                " pixels; they must be drawn on this image, at full resolution");
}

void RegionCensus::add(std::span<const Cell> cells, bool are_flagged) {
  Rect reach;
  for (const Cell& cell : cells) reach = reach.joined({floor_int(cell.centroid.x), floor_int(cell.centroid.y), 1, 1});
  for (std::vector<Tally>* tallies : {&regions, &classes}) {
    for (Tally& tally : *tallies) {
      if (tally.polygons.bounds().intersection(reach.grown(1)).empty()) continue;
      for (const Cell& cell : cells)  // by the positions as cells.csv has them
        if (tally.polygons.contains(as_written(cell.centroid.x), as_written(cell.centroid.y)))
          tally.add(cell, are_flagged);
    }
  }
}

void RegionCensus::conclude(const TissueGate& gate, const SlideQuality& quality) {
  const double patch_px = gate.patch_side_um() / pixel_size_um_, pixel_mm2 = pixel_size_um_ * pixel_size_um_ * 1e-6;
  for (std::vector<Tally>* tallies : {&regions, &classes}) {
    for (Tally& tally : *tallies) {
      tally.polygons.visit_strips([&](double left, double right, double y, double height) {
        tally.area_mm2 += (right - left) * height * pixel_mm2;
        const int row = floor_int(y / patch_px);
        for (int column = floor_int(left / patch_px); column * patch_px < right; ++column) {
          if (!gate.patches().contains(column, row) || !gate.is_tissue(column, row)) continue;
          const double from = std::max(left, column * patch_px), to = std::min(right, (column + 1) * patch_px);
          tally.tissue_mm2 += (to - from) * height * pixel_mm2;
          tally.flagged_mm2 += quality.flagged_px(from, to, y) * height * pixel_mm2;
        }
      });
    }
  }
}

}  // namespace scanstain
