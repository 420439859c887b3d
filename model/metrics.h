#pragma once

#include <vector>

#include "common/image.h"

namespace scanstain {

struct ScoredCell {
  double score;
  bool positive;
};

struct RankingQuality {
  double auroc, average_precision;
};

/// Equal scores share a rank. Both figures are NaN unless there are positives and negatives.
RankingQuality ranking_quality(std::vector<ScoredCell> cells);

/// The threshold that `count` of the scores reach, halfway between neighbours. Above 1 if the count is 0.
double threshold_for_count(std::vector<double> scores, size_t count);

/// Objects matched at an intersection over union above one half.
struct ObjectMatches {
  int matched = 0, spurious = 0, missed = 0;

  void add(const Image<int>& found, const Image<int>& truth);
  double accuracy() const { return static_cast<double>(matched) / (matched + spurious + missed); }
};

}  // namespace scanstain
