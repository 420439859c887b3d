#include "sections/analysis.h"

namespace scanstain {
namespace {

/// From one section's micrometres to the next one's.
Affine rigid_step(const Analysis& analysis, size_t section) {
  const Affine& map = analysis.registrations[section].map;
  const double from_um = analysis.stack[section].pixel_size_um, to_um = analysis.stack[section + 1].pixel_size_um;
  return {map.turn * to_um / from_um, map.flip * to_um / from_um, map.shift * to_um};
}

Links match_stack(const Analysis& analysis, ThreadPool& pool) {
  std::vector<std::vector<Spot>> points_um;
  std::vector<Affine> steps;
  for (const PlacedSection& placed : analysis.stack) {
    if (!points_um.empty()) steps.push_back(rigid_step(analysis, steps.size()));
    std::vector<Spot>& own = points_um.emplace_back();
    for (const Structure& structure : placed.structures) own.push_back(structure.centre * placed.pixel_size_um);
  }
  return link_sections(points_um, steps, analysis.matching, pool);
}

void add_notices(Analysis& analysis) {
  const Stack& stack = analysis.stack;
  for (const PlacedSection& placed : stack)
    if (placed.structures.empty()) analysis.notices.push_back(placed.section->name + " has no structures.");
  const size_t fewest = *std::min_element(analysis.links.counts.begin(), analysis.links.counts.end());
  if (2 * analysis.chains.size() < fewest)
    analysis.notices.emplace_back(
        "Fewer than half of the structures were followed through every section. Check the matches, the order of the "
        "sections and --max-distance.");
  if (analysis.panel.names.empty())
    analysis.notices.emplace_back("There are no features or scores, since no --markers were given.");
  else if (!analysis.chains.empty() && std::isnan(analysis.ranking.explained_share))
    analysis.notices.emplace_back("There are no scores, since no feature differs between the structures.");
}

}  // namespace

void register_stack(Analysis& analysis, bool are_aligned, ThreadPool& pool, Progress& progress) {
  for (size_t i = 0; i < analysis.stack.size(); ++i) {
    PlacedSection& placed = analysis.stack[i];
    const Section& section = *placed.section;
    analysis.overviews.push_back(read_overview(section.file, section.scene, section.reading, pool, progress));
    if (i == 0) continue;
    const PlacedSection& before = analysis.stack[i - 1];
    try {
      analysis.registrations.push_back(are_aligned
                                           ? Registration{{before.pixel_size_um / placed.pixel_size_um}, NAN}
                                           : register_sections(analysis.overviews[i - 1], analysis.overviews[i], pool));
    } catch (const Error& error) {
      throw Error(before.section->name, " and ", section.name, ": ", error.what());
    }
    placed.from_first = rigid_step(analysis, i - 1).after(before.from_first);
  }
}

void measure_stack(Analysis& analysis, const Path& given, const Path& truth, ThreadPool& pool, Progress& progress) {
  std::vector<size_t> counts;
  for (const PlacedSection& placed : analysis.stack) counts.push_back(placed.structures.size());
  analysis.links = given.empty() ? match_stack(analysis, pool) : read_links(given, counts);
  analysis.chains = analysis.links.chains();
  if (!truth.empty()) analysis.against_truth = analysis.links.scores(read_links(truth, counts));
  analysis.features =
      measure_features(analysis.stack, analysis.panel, analysis.chains, analysis.neighbourhood_um, pool, progress);
  analysis.ranking = rank_rows(analysis.features);
  add_notices(analysis);
}

}  // namespace scanstain
