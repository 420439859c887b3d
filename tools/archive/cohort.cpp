#include "tools/archive/cohort.h"

#include <set>

#include "firmware-host/summary.h"
#include "io/csv_text.h"

namespace scanstain {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestFailureBytes = 64 << 10;

std::string finished_rows(const Outcome& outcome, const std::string& folder) {
  const Json summary = read_summary_json(outcome.folder / "summary.json");
  const Json &provenance = summary.at("provenance"), &input = provenance.at("input");
  std::string notices;
  for (const Json& notice : summary.at("notices")) notices += (notices.empty() ? "" : " ") + notice.get<std::string>();
  const auto row = [&](const Json& region, const Json& census, const std::string& remarks) {
    std::vector<Json> cells{outcome.slide, input.value("scene", Json()), input.value("scene_name", Json()), region,
                            "done"};
    for (Json& figure : count_cells(census)) cells.push_back(std::move(figure));
    cells.insert(cells.end(), {input.at("pixel_size_um"), input.at("channel"),
                               provenance.at("stain_model").at("sha256"), folder, remarks, Json()});
    return csv_line(cells);
  };
  std::string rows = row(Json(), summary, notices);
  for (const Json& region : summary.value("region_classes", Json::array())) rows += row(region.at("name"), region, "");
  return rows;
}

std::string failed_row(const Outcome& outcome, const std::string& folder, const std::string& failure) {
  std::vector<Json> cells{outcome.slide, Json(), Json(), Json(), "failed"};
  cells.resize(cells.size() + kCountCells + 3);
  cells.insert(cells.end(), {folder, Json(), failure});
  return csv_line(cells);
}

void add_outcome(const Path& folder, std::vector<Outcome>& outcomes) {
  if (fs::exists(folder / "failure.txt")) {
    std::string failure = read_small_file(folder / "failure.txt", kLongestFailureBytes);
    failure.erase(failure.find_last_not_of(" \r\n") + 1);
    outcomes.push_back({folder.filename(), folder, failure.empty() ? "failure.txt gives no reason" : failure});
  } else if (fs::exists(folder / "summary.json")) {
    try {
      const Json summary = read_summary_json(folder / "summary.json");
      if (!summary.contains("scenes")) outcomes.push_back({summary.at("provenance").at("input").at("name"), folder});
    } catch (const std::exception& error) {
      outcomes.push_back({folder.filename(), folder, error.what()});
    }
  }
}

}  // namespace

std::string cohort_table(const std::vector<Outcome>& outcomes, const Path& table_folder) {
  std::string table = text("slide,scene,scene_name,region,status,", kCountColumns,
                           ",pixel_size_um,channel,model_sha256,folder,notices,error\n");
  for (const Outcome& outcome : outcomes) {
    const std::string folder = fs::proximate(outcome.folder, table_folder.empty() ? "." : table_folder);
    try {
      table += outcome.failure.empty() ? finished_rows(outcome, folder) : failed_row(outcome, folder, outcome.failure);
    } catch (const std::exception& error) {
      table += failed_row(outcome, folder, error.what());
    }
  }
  return table;
}

std::vector<Outcome> find_outcomes(const std::vector<Path>& folders) {
  std::set<Path> all;
  for (const Path& folder : folders) {
    all.insert(fs::canonical(folder));
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
      if (entry.is_directory()) all.insert(fs::canonical(entry.path()));
  }
  std::vector<Outcome> outcomes;
  for (const Path& folder : all) add_outcome(folder, outcomes);
  return outcomes;
}

std::string summary_of_scenes(const std::vector<Outcome>& scenes) {
  Holdings all;
  Json list = Json::array(), provenance, intervals;
  for (const Outcome& scene : scenes) {
    const Json own = read_summary_json(scene.folder / "summary.json");
    const StoredSummary stored = parse_summary(own, scene.folder / "summary.json");
    const Json& input = own.at("provenance").at("input");
    all = {all.counts += stored.counts, all.tissue_mm2 + stored.tissue_mm2, all.flagged += stored.flagged,
           all.flagged_mm2 + stored.flagged_mm2};
    list.push_back(
        {{"scene", input.at("scene")}, {"name", input.at("scene_name")}, {"folder", scene.folder.filename()}});
    list.back().update(census_json(stored));
    const Json& ends = list.back()["intervals"] = own.value("intervals", Json());
    // Scenes of one slide may well err alike, so the ends add up.
    for (const auto& [stain, figures] : ends.items())
      for (const auto& [name, value] : figures.items()) {
        Json& sum = intervals[stain][name];
        sum = value.is_number_integer()
                  ? Json((sum.is_null() ? 0 : sum.get<int64_t>()) + value.get<int64_t>())
                  : Json(as_written((sum.is_null() ? 0 : sum.get<double>()) + value.get<double>()));
      }
    provenance["input"] = {{"name", input.at("name")}, {"path", input.at("path")}};
  }
  Json summary{{"format_version", kResultFormatVersion}};
  summary.update(census_json(all));
  summary.update({{"intervals", intervals}, {"scenes", list}, {"provenance", provenance}});
  return json_text(summary, 2) + '\n';
}

}  // namespace scanstain
