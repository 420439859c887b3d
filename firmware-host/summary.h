#pragma once

#include "common/json.h"
#include "firmware-host/result_writer.h"

namespace scanstain {

constexpr int kResultFormatVersion = 1;

/// The text of summary.json. Ratios with nothing to divide by are null.
std::string make_summary(const SlideDescription& slide, const Networks& networks, const SlideStatistics& statistics,
                         const Normalisation& normalisation, const std::string& normalisation_source,
                         const Census& census, const ResultWriter& results);
/// The text of region-counts.csv.
std::string make_region_table(const RegionCensus& census, const CellThresholds& thresholds);

struct ModelName {
  std::string name, sha256;
};

/// What the program itself needs of an earlier summary.json.
struct StoredSummary : Holdings {
  std::vector<std::pair<Rect, std::string>> flagged_tiles;
  std::optional<Normalisation> normalisation;
  std::optional<std::string> scan_key;
  int frames_received = 0, frames_missing = 0;
  std::vector<std::string> notices;
  SlideGrid grid{};
  CellThresholds thresholds;
  ModelName stain_model, nucleus_model;
  std::string finished;
  GreyScale grey_scale;
};

StoredSummary read_summary(const Path& path);
StoredSummary parse_summary(const Json& summary, const Path& path);
Json read_summary_json(const Path& path);

/// The counts, ratios and areas. Densities are over `area_mm2`, by default the tissue's.
Json census_json(const Holdings& held, std::optional<double> area_mm2 = {});

/// The cells of a table for a slide's or a region's JSON. The densities are over `area_mm2`.
constexpr const char* kCountColumns =
    "total,cd3,cd8,area_mm2,total_per_mm2,cd3_per_mm2,cd8_per_mm2,cd8_over_cd3,tissue_area_mm2,"
    "flagged_area_mm2,cd3_low,cd3_high,cd8_low,cd8_high";
constexpr size_t kCountCells = 14;
std::vector<Json> count_cells(const Json& census);

}  // namespace scanstain
