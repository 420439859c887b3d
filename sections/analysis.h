#pragma once

#include "sections/ranking.h"
#include "sections/registration.h"

namespace scanstain {

/// All that is found about a stack of sections.
struct Analysis {
  Stack stack;
  Panel panel;
  MatchSettings matching;  ///< In micrometres.
  double neighbourhood_um;
  std::vector<Overview> overviews;
  std::vector<Registration> registrations;  ///< From each section to the next. Credibility is NaN if none was needed.
  Links links;
  std::vector<Chain> chains;
  std::optional<std::vector<MatchScore>> against_truth;
  FeatureTable features;
  Ranking ranking;
  std::vector<std::string> notices;
};

/// Reads the overviews, registers each section to the next, and places them. Sections that `are_aligned` already share
/// their corner and axes. Throws if two have no credible alignment.
void register_stack(Analysis& analysis, bool are_aligned, ThreadPool& pool, Progress& progress);
/// Matches the structures, unless `given` is a table of the matches, and then measures and ranks the chains.
void measure_stack(Analysis& analysis, const Path& given, const Path& truth, ThreadPool& pool, Progress& progress);

constexpr int kAnalysisFormatVersion = 1;
/// A row for each chain.
std::string matches_csv(const Analysis& analysis);
/// All of a section's structures, with their measurements if they are in a chain.
std::string section_geojson(const Analysis& analysis, size_t section);
Json analysis_summary(const Analysis& analysis);
/// A page that needs no other file.
std::string analysis_report(const Analysis& analysis);

}  // namespace scanstain
