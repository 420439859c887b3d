#include "io/cell_tables.h"
#include "io/csv_text.h"
#include "sections/analysis.h"
#include "sections/structure_file.h"

namespace scanstain {
namespace {

Json number_or_null(double value) { return std::isfinite(value) ? Json(value) : Json(); }

Json section_summary(const Analysis& analysis, size_t index) {
  const PlacedSection& placed = analysis.stack[index];
  Json markers = Json::array();
  for (const Marker& marker : placed.section->markers)
    markers.push_back(
        {{"name", marker.name}, {"source", marker.source}, {"level", number_or_null(marker.level.value_or(NAN))}});
  Json summary{{"letter", section_letter(index)},
               {"name", placed.section->name},
               {"pixel_size_um", placed.pixel_size_um},
               {"structures", placed.structures.size()},
               {"markers", markers}};
  if (index == analysis.registrations.size()) return summary;
  const Matches& next = analysis.links.next[index];
  Json& step = summary["to_next"] = {{"matrix", matrix_json(analysis.registrations[index].map)},
                                     {"credibility", number_or_null(analysis.registrations[index].credibility)},
                                     {"pairs", std::ssize(next) - std::count(next.begin(), next.end(), kUnmatched)}};
  if (analysis.against_truth) step["against_truth"] = (*analysis.against_truth)[index].json();
  return summary;
}

}  // namespace

std::string matches_csv(const Analysis& analysis) {
  std::vector<Json> header{"match", "score"};
  header.insert(header.end(), analysis.features.columns.begin(), analysis.features.columns.end());
  for (size_t section = 0; section < analysis.stack.size(); ++section)
    for (const char* suffix : {"", "_name", "_x", "_y", "_area_um2"})
      header.emplace_back(section_letter(section) + suffix);
  std::string csv = csv_line(header);
  for (size_t row = 0; row < analysis.chains.size(); ++row) {
    std::vector<Json> cells{row + 1, number_or_null(analysis.ranking.scores[row])};
    for (const double value : analysis.features.rows[row]) cells.push_back(number_or_null(value));
    for (size_t section = 0; section < analysis.stack.size(); ++section) {
      const PlacedSection& placed = analysis.stack[section];
      const int index = analysis.chains[row][section];
      const Structure& structure = placed.structures[index];
      cells.insert(cells.end(),
                   {index, structure.name, as_written(structure.centre.real()), as_written(structure.centre.imag()),
                    as_written(structure.area_px * placed.pixel_size_um * placed.pixel_size_um)});
    }
    csv += csv_line(cells);
  }
  return csv;
}

std::string section_geojson(const Analysis& analysis, size_t section) {
  const std::vector<Structure>& structures = analysis.stack[section].structures;
  std::vector<int> rows(structures.size(), kUnmatched);
  for (int row = 0; row < std::ssize(analysis.chains); ++row) rows[analysis.chains[row][section]] = row;
  return structures_geojson(structures, [&](size_t index) -> Json {
    const int row = rows[index];
    Json measurements{{"index", index}};
    if (row != kUnmatched) {
      const auto add = [&](const std::string& name, double value) {
        if (std::isfinite(value)) measurements[name] = value;
      };
      measurements["match"] = row + 1;
      add("score", analysis.ranking.scores[row]);
      for (size_t i = 0; i < analysis.features.columns.size(); ++i)
        add(analysis.features.columns[i], analysis.features.rows[row][i]);
    }
    return {{"classification", {{"name", row == kUnmatched ? "Unmatched" : "Matched"}}},
            {"measurements", measurements}};
  });
}

Json analysis_summary(const Analysis& analysis) {
  Json sections = Json::array(), loadings = Json::object();
  for (size_t i = 0; i < analysis.stack.size(); ++i) sections.push_back(section_summary(analysis, i));
  for (size_t i = 0; i < analysis.features.columns.size(); ++i)
    loadings[analysis.features.columns[i]] = number_or_null(analysis.ranking.loadings[i]);
  const Panel& panel = analysis.panel;
  return {{"format_version", kAnalysisFormatVersion},
          {"scanstain", SCANSTAIN_VERSION},
          {"matches", analysis.chains.size()},
          {"sections", sections},
          {"method", analysis.matching.method == MatchMethod::kPaper ? "paper" : "local"},
          {"max_distance_um", analysis.matching.max_distance},
          {"neighbourhood_um", analysis.neighbourhood_um},
          {"reference", panel.names.empty() ? Json() : Json(panel.names[panel.reference])},
          {"score", {{"explained_share", number_or_null(analysis.ranking.explained_share)}, {"loadings", loadings}}},
          {"notices", analysis.notices}};
}

}  // namespace scanstain
