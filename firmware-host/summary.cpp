#include "firmware-host/summary.h"

#include "common/clock.h"
#include "io/csv_text.h"
#include "model/model_file.h"

namespace scanstain {
namespace {

constexpr size_t kLargestSummaryBytes = 64 << 20;

Json ratio(int64_t count, double whole) { return whole > 0 ? Json(static_cast<double>(count) / whole) : Json(); }

Json counts_json(const Counts& counts) { return {{"total", counts.total}, {"cd3", counts.cd3}, {"cd8", counts.cd8}}; }

Json figure(double value) { return std::isfinite(value) ? Json(value) : Json(); }

Json densities_json(const Holdings& held, double area_mm2) {
  return {{"total", figure(held.density(&Counts::total, area_mm2))},
          {"cd3", figure(held.density(&Counts::cd3, area_mm2))},
          {"cd8", figure(held.density(&Counts::cd8, area_mm2))}};
}

Json intervals_json(const Holdings& held, const CellThresholds& thresholds) {
  Json intervals;
  if (!thresholds.calibration) return intervals;
  for (const Stain stain : {kCd3, kCd8}) {
    const auto [low, high] = thresholds.calibration->spreads.at(stain).interval(held.expected.at(stain));
    intervals[stain == kCd3 ? "cd3" : "cd8"] = {{"expected", as_written(held.expected.at(stain))},
                                                {"low", std::min(low, held.counts.total)},
                                                {"high", std::min(high, held.counts.total)}};
  }
  return intervals;
}

Json describe(const std::vector<RegionCensus::Tally>& tallies, bool are_classes, const CellThresholds& thresholds) {
  Json list = Json::array();
  for (const RegionCensus::Tally& tally : tallies) {
    Json& entry = list.emplace_back(Json{{"name", tally.name}});
    if (!are_classes) entry.update({{"class", tally.classification}, {"id", tally.id}});
    entry.update(census_json(tally, tally.area_mm2));
    entry.update({{"intervals", intervals_json(tally, thresholds)},
                  {"area_mm2", tally.area_mm2},
                  {"cells_per_tissue_mm2", densities_json(tally, tally.tissue_mm2)}});
  }
  return list;
}

Json describe(const SlideQuality& quality) {
  Json warnings = Json::array(), tiles = Json::array();
  for (const QualityWarning& warning : quality.warnings()) warnings.push_back(warning.kind);
  for (const TileQuality& tile : quality.tiles())
    if (tile.flag() != nullptr)
      tiles.push_back({{"x", tile.rect.x},
                       {"y", tile.rect.y},
                       {"width", tile.rect.width},
                       {"height", tile.rect.height},
                       {"flag", tile.flag()}});
  return {{"warnings", warnings},
          {"nucleus_diameter_um", figure(quality.nucleus_diameter_um())},
          {"nuclear_likeness", figure(quality.nuclear_likeness())},
          {"tiles", quality.tiles().size()},
          {"flagged_tiles", tiles}};
}

Counts counts_in(const Json& cells) { return {cells.at("total"), cells.at("cd3"), cells.at("cd8")}; }

Json describe(const FileRecord& file) {
  return {{"path", std::filesystem::weakly_canonical(file.path).string()},
          {"scene", file.scene},
          {"scene_name", file.scene_name},
          {"origin_px", {file.origin_px.first, file.origin_px.second}},
          {"z", file.plane.z == PlaneChoice::kMaximum ? Json("max") : Json(file.plane.z)},
          {"t", file.plane.t},
          {"grey_offset", file.grey_scale.offset},
          {"grey_gain", file.grey_scale.gain}};
}

Json describe(const ScanRecord& scan) {
  Json missing = Json::array(), scenes = Json::array();
  for (const ScanRecord::MissingFrame& frame : scan.missing_frames) {
    missing.push_back({{"index", frame.index}});
    if (frame.planned_um) missing.back().update({{"x_um", frame.planned_um->x}, {"y_um", frame.planned_um->y}});
  }
  for (const auto& [name, bounds, counts] : scan.scenes)
    scenes.push_back({{"name", name},
                      {"x", bounds.x},
                      {"y", bounds.y},
                      {"width", bounds.width},
                      {"height", bounds.height},
                      {"cells", counts_json(counts)}});
  return {{"key", scan.key},
          {"frames_received", scan.frames_received},
          {"missing_frames", missing},
          {"scenes", scenes},
          {"stage_orientation", orientation_name(scan.orientation)},
          {"origin_um", {scan.origin_um.x, scan.origin_um.y}},
          {"shading", scan.shading},
          {"seams",
           {{"matched", scan.seams.matched},
            {"unmatched", scan.seams.unmatched},
            {"largest_shift_px", scan.seams.largest_shift_px}}}};
}

Json describe(const Normalisation& normalisation, const std::string& source) {
  const Levels& levels = normalisation.levels;
  if (!levels.has_signal) return {};
  return {{"source", source},
          {"background", levels.background},
          {"mean", levels.mean},
          {"white", levels.white},
          {"zeros_are_fill", levels.zeros_are_fill},
          {"anchor", {normalisation.anchor_x, normalisation.anchor_y}}};
}

Json describe(const NetworkRunner& runner, const Levels& levels) {
  const Model& model = runner.model();
  const IntensityRange range = levels.range(model.range_rule);
  return {{"name", model.name},
          {"sha256", model.sha256},
          {"pixel_size_um", model.pixel_size_um},
          {"normalisation", rule_name(model.range_rule)},
          {"input_range", levels.has_signal ? Json{range.low, range.high} : Json()},
          {"backend", runner.backend().name()},
          {"precision", precision_name(runner.precision())}};
}

}  // namespace

Json census_json(const Holdings& held, std::optional<double> area_mm2) {
  return {{"cells", counts_json(held.counts)},
          {"cells_per_mm2", densities_json(held, area_mm2.value_or(held.tissue_mm2))},
          {"cd8_over_cd3", ratio(held.counts.cd8, static_cast<double>(held.counts.cd3))},
          {"tissue_area_mm2", held.tissue_mm2},
          {"flagged_area_mm2", held.flagged_mm2},
          {"flagged_cells", counts_json(held.flagged)}};
}

std::vector<Json> count_cells(const Json& census) {
  const Json &counts = census.at("cells"), &densities = census.at("cells_per_mm2"),
             &tissue_mm2 = census.at("tissue_area_mm2");
  std::vector<Json> cells{counts.at("total"),
                          counts.at("cd3"),
                          counts.at("cd8"),
                          census.value("area_mm2", tissue_mm2),
                          densities.at("total"),
                          densities.at("cd3"),
                          densities.at("cd8"),
                          census.at("cd8_over_cd3"),
                          tissue_mm2,
                          census.value("flagged_area_mm2", Json())};
  const Json intervals = census.value("intervals", Json());
  for (const char* stain : {"cd3", "cd8"})
    for (const char* end : {"low", "high"}) cells.push_back(intervals.is_null() ? Json() : intervals.at(stain).at(end));
  return cells;
}

std::string make_summary(const SlideDescription& slide, const Networks& networks, const SlideStatistics& statistics,
                         const Normalisation& normalisation, const std::string& normalisation_source,
                         const Census& census, const ResultWriter& results) {
  const CellThresholds& thresholds = networks.stain.model().cell_thresholds;
  const Json fit{{"background", statistics.background},
                 {"noise", statistics.noise},
                 {"mean", statistics.mean},
                 {"sigma", statistics.sigma}};
  Json summary{{"format_version", kResultFormatVersion}};
  summary.update(census_json(census));
  summary.update({{"intervals", intervals_json(census, thresholds)},
                  {"quality", describe(census.quality)},
                  {"skipped_area_mm2", census.skipped_mm2},
                  {"thresholds",
                   {{"cd3", thresholds.cd3 * VirtualStain::kWhite},
                    {"cd8", thresholds.cd8 * VirtualStain::kWhite},
                    {"radius_um", thresholds.radius_um}}},
                  {"statistics", statistics.has_signal ? fit : Json()},
                  {"normalisation", describe(normalisation, normalisation_source)},
                  {"outlines", results.outlines_only_t_cells() ? "t-cells" : "all"},
                  {"regions", describe(results.regions().regions, false, thresholds)},
                  {"region_classes", describe(results.regions().classes, true, thresholds)},
                  {"scan", slide.scan ? describe(*slide.scan) : Json()},
                  {"synthetic", slide.synthetic},
                  {"notices", slide.notices},
                  {"provenance",
                   {{"program", "scanstain " SCANSTAIN_VERSION},
                    {"finished", utc_now()},
                    {"input",
                     {{"name", slide.name},
                      {"channel", slide.channel_name},
                      {"width", slide.grid.bounds.width},
                      {"height", slide.grid.bounds.height},
                      {"bits", slide.bits},
                      {"pixel_size_um", slide.grid.pixel_size_um}}},
                    {"stain_model", describe(networks.stain, normalisation.levels)},
                    {"nucleus_model", describe(networks.nuclei, normalisation.levels)}}}});
  if (slide.file) {
    summary["provenance"]["input"].update(describe(*slide.file));
    summary["provenance"]["key"] = slide.results.key;
  }
  return json_text(summary, 2) + '\n';
}

std::string make_region_table(const RegionCensus& census, const CellThresholds& thresholds) {
  std::string table = text("name,class,id,", kCountColumns, '\n');
  for (const Json& region : describe(census.regions, false, thresholds)) {
    std::vector<Json> cells{region["name"], region["class"], region["id"]};
    for (Json& cell : count_cells(region)) cells.push_back(std::move(cell));
    table += csv_line(cells);
  }
  return table;
}

Json read_summary_json(const Path& path) {
  const std::string source = read_small_file(path, kLargestSummaryBytes);
  try {
    return parse_json(source);
  } catch (const std::exception& error) {
    throw Error(path.string(), " is not a summary.json of scanstain: ", error.what());
  }
}

StoredSummary read_summary(const Path& path) { return parse_summary(read_summary_json(path), path); }

StoredSummary parse_summary(const Json& summary, const Path& path) {
  if (summary.contains("scenes"))
    throw Error(path.string(), " adds up several scenes; give the one in a scene's folder");
  try {
    StoredSummary stored{{counts_in(summary.at("cells"))}};
    if (summary.contains("quality")) {
      stored.flagged = counts_in(summary.at("flagged_cells"));
      stored.flagged_mm2 = summary.at("flagged_area_mm2");
      for (const Json& tile : summary["quality"].at("flagged_tiles"))
        stored.flagged_tiles.emplace_back(Rect{tile.at("x"), tile.at("y"), tile.at("width"), tile.at("height")},
                                          tile.at("flag"));
    }
    if (const Json used = summary.value("normalisation", Json()); used.is_object()) {
      const Levels levels{true, used.at("zeros_are_fill"), used.at("background"), used.at("mean"), used.at("white")};
      const Json& anchor = used.at("anchor");
      if (!(levels.white > std::max(levels.background, levels.mean)) || anchor.at(0) < 0 || anchor.at(1) < 0 ||
          anchor.at(0) > kMaxSidePx || anchor.at(1) > kMaxSidePx)
        throw Error("its normalisation is out of range");
      stored.normalisation = {levels, anchor.at(0), anchor.at(1)};
    }
    if (const Json scan = summary.value("scan", Json()); scan.is_object()) {
      stored.scan_key = scan.at("key").get<std::string>();
      stored.frames_received = scan.at("frames_received");
      stored.frames_missing = static_cast<int>(scan.at("missing_frames").size());
    }
    stored.notices = summary.at("notices").get<std::vector<std::string>>();
    const Json &provenance = summary.at("provenance"), &input = provenance.at("input"),
               &thresholds = summary.at("thresholds");
    const auto name_of = [&](const char* role) {
      return ModelName{provenance.at(role).at("name"), provenance.at(role).at("sha256")};
    };
    stored.tissue_mm2 = summary.at("tissue_area_mm2");
    stored.grid = {{0, 0, input.at("width"), input.at("height")}, input.at("pixel_size_um")};
    stored.thresholds = {thresholds.at("radius_um"), thresholds.at("cd3").get<double>() / VirtualStain::kWhite,
                         thresholds.at("cd8").get<double>() / VirtualStain::kWhite};
    stored.stain_model = name_of("stain_model");
    stored.nucleus_model = name_of("nucleus_model");
    provenance.at("finished").get_to(stored.finished);
    stored.grey_scale = {input.value("grey_offset", 0.0), input.value("grey_gain", 1.0)};
    if (!(stored.grey_scale.gain > 0)) throw Error("its grey_gain is not above 0");
    return stored;
  } catch (const std::exception& error) {
    throw Error(path.string(), " is not a summary.json of scanstain: ", error.what());
  }
}

}  // namespace scanstain
