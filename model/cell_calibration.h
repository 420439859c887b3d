#pragma once

#include <array>
#include <cstdint>

namespace scanstain {

struct CountInterval {
  int64_t low, high;
};

/// How real counts scatter about the sum n of their cells' probabilities: with a variance of `dispersion` n +
/// (`relative` n)^2. The first is chance, and the second is what a whole area's cells have in common.
struct CountSpread {
  static constexpr double kCoverage = 0.9;
  double dispersion = 1, relative = 0.2;

  CountInterval interval(double expected) const;
};

/// From a cell's mean virtual CD3 and CD8, on [0, 1], to the chances that it is really CD3+, and really both.
struct CellCalibration {
  using Terms = std::array<double, 3>;
  /// Logistic weights of the terms, for CD3 and then for CD8 given CD3.
  std::array<Terms, 2> weights{};
  std::array<CountSpread, 2> spreads{};

  static Terms terms(double cd3, double cd8);
  std::array<double, 2> probabilities(double cd3, double cd8) const;
};

}  // namespace scanstain
