#include "sections/structure_file.h"

#include <map>

#include "common/letter_case.h"
#include "io/cell_tables.h"
#include "io/csv_text.h"
#include "io/region_file.h"
#include "io/text_table.h"
#include "sections/blobs.h"
#include "sections/matching.h"

namespace scanstain {
namespace {

void check_count(size_t count) {
  if (count > kMostSectionStructures) throw Error("it has more than the limit of ", kMostSectionStructures);
}

std::vector<Structure> from_geojson(RegionFile file, const std::string& only_class) {
  std::vector<Structure> structures;
  for (Region& region : file.regions)
    if (only_class.empty() || lower_case(region.classification) == lower_case(only_class))
      structures.emplace_back(std::move(region.name), std::move(region.rings));
  if (structures.empty() && !file.regions.empty()) throw Error("none has the class '", only_class, "'");
  return structures;
}

std::vector<Structure> from_centres(const std::vector<Spot>& centres, double diameter_px) {
  check_count(centres.size());
  std::vector<Structure> structures;
  for (const Spot centre : centres)
    structures.emplace_back(text(structures.size() + 1), std::vector<Ring>{circle(centre, diameter_px / 2)}).centre =
        centre;
  return structures;
}

std::vector<Structure> from_labels(const Slide& labels, const Rect& slide, ThreadPool& pool) {
  const Rect bounds = labels.info().bounds();
  const double across = static_cast<double>(slide.width) / bounds.width;
  const double down = static_cast<double>(slide.height) / bounds.height;
  if (across < 1 || std::abs(across - down) > across / bounds.width + down / bounds.height)
    throw Error("it has ", bounds.width, " x ", bounds.height, " pixels, and so is no copy of the slide's ",
                slide.width, " x ", slide.height);
  if (labels.info().channel_names.size() > 1) throw Error("an image of labels has one channel, and no colours");
  BlobFinder finder;
  pool.run(bounds.tile_count(kSweepBlockPx),
           [&](int block, int) { finder.add(labels.read(0, sweep_block(bounds, block))); });
  const std::vector<Blob> blobs = finder.finish();
  check_count(blobs.size());
  const bool is_mask =
      std::ranges::all_of(blobs, [&](const Blob& blob) { return blob.label() == blobs.front().label(); });
  std::map<int, std::vector<Ring>> rings;
  for (const Blob& blob : blobs) {
    Ring ring = blob.outline(false);
    for (Vertex& vertex : ring) vertex = {vertex.x * across, vertex.y * down};
    rings[is_mask ? static_cast<int>(rings.size()) + 1 : blob.label()].push_back(std::move(ring));
  }
  std::vector<Structure> structures;
  structures.reserve(rings.size());
  for (auto& [label, own] : rings) structures.emplace_back(text(label), std::move(own));
  return structures;
}

Json geometry_of(const Structure& structure) {
  Json polygons = Json::array();
  for (const Ring& ring : structure.rings) {
    if (twice_area(ring) > 0 || polygons.empty()) polygons.push_back(Json::array());
    Json& positions = polygons.back().emplace_back(Json::array());
    for (const Vertex& vertex : ring) positions.push_back({as_written(vertex.x), as_written(vertex.y)});
    if (positions.front() != positions.back()) positions.push_back(Json(positions.front()));
  }
  if (polygons.size() == 1) return {{"type", "Polygon"}, {"coordinates", polygons.front()}};
  return {{"type", "MultiPolygon"}, {"coordinates", polygons}};
}

}  // namespace

std::vector<Spot> read_points(const Path& path) {
  constexpr double kFarthest = 1e9;
  const TextTable table(path, {"x", "y"});
  if (static_cast<size_t>(table.row_count()) > kMostStructures)
    throw Error(path.string(), " has more than the limit of ", kMostStructures, " rows");
  std::vector<Spot> points;
  for (int row = 0; row < table.row_count(); ++row)
    if (std::abs(points.emplace_back(table.number(row, 0), table.number(row, 1))) > kFarthest)
      throw Error(path.string(), " has a position more than ", kFarthest, " from the origin");
  return points;
}

std::vector<Structure> read_structures(const Path& path, const Rect& slide, const StructureChoices& choices,
                                       ThreadPool& pool) try {
  const std::string kind = lower_case(path.extension());
  std::vector<Structure> structures = kind == ".geojson" || kind == ".json"
                                          ? from_geojson(read_regions(path, RegionUse::kStructures), choices.only_class)
                                      : kind == ".csv" || kind == ".tsv" || kind == ".txt"
                                          ? from_centres(read_points(path), choices.centroid_diameter_px)
                                          : from_labels(*open_slide(path), slide, pool);
  for (const Structure& structure : structures)
    if (const Spot centre = structure.centre;
        !slide.grown(1).contains(floor_int(centre.real()), floor_int(centre.imag())))
      throw Error("'", structure.name, "' lies at (", centre.real(), ", ", centre.imag(), "), outside the slide's ",
                  slide.width, " x ", slide.height, " pixels");
  return structures;
} catch (const Error& error) {
  throw Error("cannot use the structures in ", path.string(), ": ", error.what());
}

std::string structures_geojson(const std::vector<Structure>& structures,
                               const std::function<Json(size_t)>& properties) {
  std::string geojson(kGeoJsonStart);
  for (size_t i = 0; i < structures.size(); ++i) {
    Json all{{"objectType", "annotation"}, {"name", structures[i].name}};
    all.update(properties(i));
    geojson += (i == 0 ? "\n" : ",\n") +
               json_text({{"type", "Feature"}, {"geometry", geometry_of(structures[i])}, {"properties", all}});
  }
  return geojson += kGeoJsonEnd;
}

std::string structures_csv(const std::vector<Structure>& structures) {
  std::string csv = "name,x,y,area\n";
  for (const Structure& structure : structures)
    csv += csv_line({structure.name, as_written(structure.centre.real()), as_written(structure.centre.imag()),
                     as_written(structure.area_px)});
  return csv;
}

}  // namespace scanstain
