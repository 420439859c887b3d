#include "tools/training/calibration_fit.h"

#include <Eigen/LU>

namespace scanstain {
namespace {

using Vector = Eigen::Vector3d;

/// Newton's method. A weak prior keeps the weights finite where the classes do not overlap.
CellCalibration::Terms fit_logistic(const std::vector<std::pair<Vector, bool>>& examples) {
  constexpr double kPrior = 0.01, kLongestStep = 2;
  Vector weights = Vector::Zero();
  for (int iteration = 0; iteration < 100; ++iteration) {
    Vector slope = kPrior * weights;
    Eigen::Matrix3d curvature = kPrior * Eigen::Matrix3d::Identity();
    for (const auto& [terms, is_positive] : examples) {
      const double chance = 1 / (1 + std::exp(-weights.dot(terms)));
      slope += (chance - (is_positive ? 1 : 0)) * terms;
      curvature += chance * (1 - chance) * terms * terms.transpose();
    }
    const Vector step = curvature.inverse() * slope;
    weights -= step / std::max(1.0, step.norm() / kLongestStep);
    if (step.norm() < 1e-7) break;
  }
  return {weights[0], weights[1], weights[2]};
}

/// The interval's width plus its misses, weighted so that the right coverage scores best (Gneiting and Raftery 2007).
double interval_score(const CountSpread& spread, const std::vector<RegionCounts>& regions, Stain stain) {
  double sum = 0;
  for (const RegionCounts& region : regions) {
    const double expected = region.expected.at(stain);
    const auto [low, high] = spread.interval(expected);
    const auto miss =
        static_cast<double>(std::max<int64_t>({0, low - region.real.at(stain), region.real.at(stain) - high}));
    const double usual_error = std::sqrt(1 + expected + std::pow(CountSpread().relative * expected, 2));
    sum += (static_cast<double>(high - low) + 2 / (1 - CountSpread::kCoverage) * miss) / usual_error;
  }
  return sum / static_cast<double>(regions.size());
}

}  // namespace

std::optional<CellCalibration> fit_probabilities(const std::vector<JudgedCell>& cells) {
  constexpr size_t kFewestCells = 20;
  std::array<std::vector<std::pair<Vector, bool>>, 2> examples;
  for (const JudgedCell& cell : cells) {
    const Vector terms(CellCalibration::terms(cell.scores[kCd3], cell.scores[kCd8]).data());
    examples[kCd3].emplace_back(terms, cell.positive[kCd3]);
    if (cell.positive[kCd3]) examples[kCd8].emplace_back(terms, cell.positive[kCd8]);
  }
  if (std::min(examples[kCd8].size(), cells.size() - examples[kCd8].size()) < kFewestCells) return std::nullopt;
  return CellCalibration{{fit_logistic(examples[kCd3]), fit_logistic(examples[kCd8])}};
}

CountSpread fit_spread(const std::vector<std::vector<RegionCounts>>& by_size, Stain stain) {
  // A few images cannot show that a whole slide's count is better than a tenth.
  constexpr double kLeastRelative = 0.06, kLeastDispersion = 0.1, kFactor = 1.12;
  CountSpread best;
  double best_score = INFINITY;
  for_each_pixel({0, 0, 50, 28}, [&](int x, int y) {
    const CountSpread spread{kLeastDispersion * std::pow(kFactor, x), kLeastRelative * std::pow(kFactor, y)};
    double score = 0;
    for (const std::vector<RegionCounts>& regions : by_size) score += interval_score(spread, regions, stain);
    if (score < best_score) best = spread, best_score = score;
  });
  return best;
}

}  // namespace scanstain
