#pragma once

#include "common/file.h"
#include "common/polygons.h"

namespace scanstain {

/// An annotation that encloses an area, in a slide's full-size pixels.
struct Region {
  std::string name;  ///< Its own, or else its class, or else its number.
  std::string classification, id;
  std::vector<Ring> rings;  ///< Oriented as `Polygons` needs them.
};

struct RegionFile {
  std::vector<Region> regions;
  int left_out = 0;  ///< Points, lines and detections.
};

/// Structures may be detections, and a file may have none.
enum class RegionUse { kAnnotations, kStructures };

/// GeoJSON as any version of QuPath exports it: a collection, a list, one feature or a bare geometry. Throws if it
/// has no region.
RegionFile parse_regions(std::string_view geojson, RegionUse use = RegionUse::kAnnotations);
RegionFile read_regions(const Path& path, RegionUse use = RegionUse::kAnnotations);

}  // namespace scanstain
