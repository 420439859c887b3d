#pragma once

#include "sections/features.h"

namespace scanstain {

/// The first principal component of the standardised features, in which a missing value counts as its column's mean.
struct Ranking {
  std::vector<double> scores;    ///< From 0 to 1, for each row; NaN if no feature varies.
  std::vector<double> loadings;  ///< For each column. The densities' add up to more than 0, so more cells score higher.
  double explained_share = NAN;  ///< Of the variance.
};

Ranking rank_rows(const FeatureTable& table);

}  // namespace scanstain
