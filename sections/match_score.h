#pragma once

#include "common/json.h"
#include "sections/matching.h"

namespace scanstain {

/// Matches against a truth, counted as in the paper.
struct MatchScore {
  int64_t right = 0, wrong = 0;  ///< Pairs that were made.
  int64_t missed = 0;            ///< True pairs that were not made.
  int64_t left_alone = 0;        ///< Points of either section that have no partner, and were given none.

  void add(const Matches& found, const Matches& truth, size_t second_count);
  /// The four counts, and sensitivity, precision, specificity and npv, which are null with nothing to divide by.
  Json json() const;
};

}  // namespace scanstain
