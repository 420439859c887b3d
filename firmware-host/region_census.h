#pragma once

#include "firmware-host/census.h"
#include "io/region_file.h"

namespace scanstain {

/// Counts for annotated regions. A cell belongs to every region that holds its centroid.
class RegionCensus {
 public:
  struct Tally : Holdings {
    std::string name, classification, id;
    Polygons polygons;
    double area_mm2 = 0;  ///< Within the slide.
  };

  /// Throws if none lies on the slide, or if they are too intricate.
  RegionCensus(const std::vector<Region>& annotations, const SlideGrid& slide);

  void add(std::span<const Cell> cells, bool are_flagged);
  /// Fills in the areas.
  void conclude(const TissueGate& gate, const SlideQuality& quality);

  std::vector<Tally> regions;
  /// The union of each class's regions, named after it. Regions with no class go by their names.
  std::vector<Tally> classes;

 private:
  double pixel_size_um_;
};

}  // namespace scanstain
