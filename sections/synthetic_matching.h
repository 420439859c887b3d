#pragma once

#include "sections/match_score.h"

namespace scanstain {

/// The paper's supplementary experiment: the same random points on two square sections.
struct SyntheticSections {
  double side = 300;
  int points = 30, repeats = 50;
  double shift_sigma = 0;     ///< Of each point of the second section, along each axis.
  double unpaired_share = 0;  ///< Of `points`, added to each section.
  uint32_t seed = 1;
};

/// Over all repeats.
MatchScore score_synthetic(const SyntheticSections& sections, const MatchSettings& settings, ThreadPool& pool);

}  // namespace scanstain
