#pragma once

#include "tools/training/evaluation.h"

namespace scanstain {

/// Logistic regression, for CD8 among the really CD3+ cells. Empty if there are too few of either class for CD3.
std::optional<CellCalibration> fit_probabilities(const std::vector<JudgedCell>& cells);

/// The spread whose intervals have the best interval score. Each list of regions is of one size, and weighs the same.
CountSpread fit_spread(const std::vector<std::vector<RegionCounts>>& by_size, Stain stain);

}  // namespace scanstain
