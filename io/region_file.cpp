#include "io/region_file.h"

#include "common/json.h"

namespace scanstain {
namespace {

constexpr size_t kLargestFileBytes = 64 << 20, kMostRegions = 10'000, kLongestNameBytes = 256;
constexpr int kDeepestNesting = 16;
constexpr double kFarthestPx = 1e9;

const Json& member(const Json& object, const char* key) {
  static const Json kAbsent;
  return object.is_object() && object.contains(key) ? object[key] : kAbsent;
}

const Json& list_in(const Json& value) {
  if (!value.is_array()) throw Error("a list is missing where GeoJSON has one");
  return value;
}

std::string words_in(const Json& value) {
  std::string words = value.is_string() ? value.get<std::string>() : value.is_number() ? value.dump() : "";
  if (words.size() > kLongestNameBytes) throw Error("a name is longer than ", kLongestNameBytes, " bytes");
  return words;
}

/// QuPath gives a derived class, such as "Tumor: core", as a list of names.
std::string class_of(const Json& classification) {
  if (!classification.is_object()) return words_in(classification);
  const Json& parts = member(classification, "names");
  if (!parts.is_array()) return words_in(member(classification, "name"));
  std::string name;
  for (const Json& part : parts) name += (name.empty() ? "" : ": ") + words_in(part);
  return words_in(name);
}

void add_polygon(const Json& rings, Region& region) {
  bool is_hole = false;
  for (const Json& positions : list_in(rings)) {
    Ring ring;
    for (const Json& position : list_in(positions)) {
      if (list_in(position).size() < 2 || !position[0].is_number() || !position[1].is_number())
        throw Error("a position is not two numbers");
      const Vertex vertex{position[0].get<double>(), position[1].get<double>()};
      if (!(std::abs(vertex.x) <= kFarthestPx && std::abs(vertex.y) <= kFarthestPx))
        throw Error("a position is more than ", kFarthestPx, " pixels from the corner");
      ring.push_back(vertex);
    }
    if (ring.size() < 3) throw Error("a polygon has fewer than three corners");
    region.rings.push_back(oriented(std::move(ring), std::exchange(is_hole, true)));
  }
}

void add_geometry(const Json& geometry, Region& region) {
  const Json& type = member(geometry, "type");
  if (type == "Polygon") {
    add_polygon(member(geometry, "coordinates"), region);
  } else if (type == "MultiPolygon") {
    for (const Json& polygon : list_in(member(geometry, "coordinates"))) add_polygon(polygon, region);
  } else if (type == "GeometryCollection") {
    for (const Json& part : list_in(member(geometry, "geometries"))) add_geometry(part, region);
  } else if (!geometry.is_null() && type != "Point" && type != "MultiPoint" && type != "LineString" &&
             type != "MultiLineString") {
    throw Error("the type '", words_in(type), "' is not one of GeoJSON's, such as Polygon");
  }
}

/// Each version of QuPath has its own key for the kind of object.
bool is_detection(const Json& feature) {
  const Json& properties = member(feature, "properties");
  for (const Json* kind :
       {&member(properties, "objectType"), &member(properties, "object_type"), &member(feature, "id")})
    for (const char* name : {"detection", "cell", "tile", "PathDetectionObject", "PathCellObject", "PathTileObject"})
      if (*kind == name) return true;
  return false;
}

void add_feature(const Json& feature, RegionUse use, RegionFile& file) try {
  const Json& properties = member(feature, "properties");
  Region region{words_in(member(properties, "name")), class_of(member(properties, "classification")),
                words_in(member(feature, "id"))};
  if (use == RegionUse::kStructures || !is_detection(feature))
    add_geometry(member(feature, "type") == "Feature" ? member(feature, "geometry") : feature, region);
  if (region.rings.empty()) {
    ++file.left_out;
    return;
  }
  if (file.regions.size() == kMostRegions) throw Error("there are more than the limit of ", kMostRegions, " regions");
  if (region.name.empty()) region.name = region.classification;
  if (region.name.empty()) region.name = text("Region ", file.regions.size() + 1);
  file.regions.push_back(std::move(region));
} catch (const Error& error) {
  throw Error("in feature ", file.regions.size() + file.left_out + 1, ", ", error.what());
}

}  // namespace

RegionFile parse_regions(std::string_view geojson, RegionUse use) {
  Json root;
  try {
    root = parse_json(geojson, kDeepestNesting);
  } catch (const Json::exception& error) {
    throw Error("it is not GeoJSON in UTF-8, uncompressed (", error.what(), ")");
  }
  RegionFile file;
  if (root.is_array() || member(root, "type") == "FeatureCollection") {
    for (const Json& feature : root.is_array() ? root : list_in(member(root, "features")))
      add_feature(feature, use, file);
  } else {
    add_feature(root, use, file);
  }
  if (use == RegionUse::kStructures && file.regions.empty() && file.left_out > 0)
    throw Error("it has only points and lines; give centres as a table with the columns x and y");
  if (use == RegionUse::kAnnotations && file.regions.empty())
    throw Error("it has no annotation with an area; points, lines and detections do not count");
  return file;
}

RegionFile read_regions(const Path& path, RegionUse use) {
  const std::string geojson = read_small_file(path, kLargestFileBytes);
  try {
    return parse_regions(geojson, use);
  } catch (const Error& error) {
    throw Error("cannot use the regions in ", path.string(), ": ", error.what());
  }
}

}  // namespace scanstain
