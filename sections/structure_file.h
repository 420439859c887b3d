#pragma once

#include "common/json.h"
#include "common/thread_pool.h"
#include "io/slide.h"
#include "sections/structure.h"

namespace scanstain {

constexpr size_t kMostSectionStructures = 100'000;

/// The columns x and y of a table.
std::vector<Spot> read_points(const Path& path);

struct StructureChoices {
  double centroid_diameter_px;
  std::string only_class;  ///< Of GeoJSON's, in any letter case; empty for all.
};

/// By the file's extension: GeoJSON, a table of centres that become discs, or an image of labels, which may be a
/// smaller copy of the slide. They keep the file's order; labels rise, and a mask with one label gives its components.
std::vector<Structure> read_structures(const Path& path, const Rect& slide, const StructureChoices& choices,
                                       ThreadPool& pool);

/// QuPath annotations. `properties(index)` gives each one's properties beyond its name.
std::string structures_geojson(const std::vector<Structure>& structures, const std::function<Json(size_t)>& properties);
/// With the columns name, x, y and area, in pixels.
std::string structures_csv(const std::vector<Structure>& structures);

}  // namespace scanstain
