#include "model/cell_calibration.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace scanstain {

CountInterval CountSpread::interval(double expected) const {
  // On this scale the scatter is the same at every count, and close to normal.
  constexpr double kDeviations = 1.645;
  const double centre = std::asinh(relative * std::sqrt(expected / dispersion));
  const auto count_at = [&](double side) {
    return std::llround(dispersion *
                        std::pow(std::sinh(std::max(0.0, centre + side * kDeviations * relative / 2)) / relative, 2));
  };
  return {count_at(-1), expected > 0 ? count_at(1) : 0};
}

CellCalibration::Terms CellCalibration::terms(double cd3, double cd8) {
  constexpr double kBlack = 0.002;
  return {1, std::log(cd3 + kBlack), std::log(cd8 + kBlack)};
}

std::array<double, 2> CellCalibration::probabilities(double cd3, double cd8) const {
  const Terms own = terms(cd3, cd8);
  const auto chance = [&](const Terms& by) {
    return 1 / (1 + std::exp(-std::inner_product(by.begin(), by.end(), own.begin(), 0.0)));
  };
  const double is_cd3 = chance(weights[0]);
  return {is_cd3, is_cd3 * chance(weights[1])};
}

}  // namespace scanstain
