#pragma once

#include <vector>

namespace scanstain {

constexpr int kUnmatched = -1;

struct Offer {
  int column;
  double gain;  ///< Above 0.
};

/// Gives each row one of its offers or none, and each column at most one row, so that the gains add up to the most.
/// Returns each row's column.
std::vector<int> best_assignment(const std::vector<std::vector<Offer>>& rows, int columns);

}  // namespace scanstain
