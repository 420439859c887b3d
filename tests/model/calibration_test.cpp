#include "tests/support/testing.h"
#include "tools/training/calibration_fit.h"

namespace scanstain::testing {

TEST_CASE("the fit finds the weights from which cells were drawn", "[model]") {
  const CellCalibration truth{{{{4, 2, 0}, {1, -0.5, 1}}}};
  Random random(1);
  std::vector<JudgedCell> cells(60'000);
  for (JudgedCell& cell : cells) {
    cell.scores = {random.log_uniform(0.01F, 0.6F), random.log_uniform(0.01F, 0.6F)};
    const std::array<double, 2> chances = truth.probabilities(cell.scores[kCd3], cell.scores[kCd8]);
    const float drawn = random.uniform(0, 1);
    cell.positive = {drawn < chances[kCd3], drawn < chances[kCd8]};
  }
  const CellCalibration found = fit_probabilities(cells).value();
  for (const Stain stain : kStains)
    for (size_t term = 0; term < 3; ++term)
      CHECK(found.weights.at(stain).at(term) == Approx(truth.weights.at(stain).at(term)).margin(0.15));
  for (JudgedCell& cell : cells) cell.positive = {cell.scores[kCd3] > 0.2F, false};
  const CellCalibration sharp = fit_probabilities(cells).value();
  CHECK(sharp.probabilities(0.3, 0.3)[kCd3] > 0.99);
  CHECK(sharp.probabilities(0.3, 0.3)[kCd8] < 0.01);
  cells.resize(10);
  CHECK_FALSE(fit_probabilities(cells));
}

TEST_CASE("fitted intervals cover nine regions in ten, small and large", "[model]") {
  Random random(2);
  const auto draw = [&](float cells) {
    std::vector<RegionCounts> regions(1000);
    for (RegionCounts& region : regions) {
      const float chance = random.uniform(0.02F, 0.2F), shared = std::exp(0.25F * random.bell());
      region.expected[kCd3] = cells * chance;
      for (int cell = 0; cell < round_int(cells); ++cell) region.real[kCd3] += random.chance(chance * shared) ? 1 : 0;
    }
    return regions;
  };
  const CountSpread spread = fit_spread({draw(100), draw(3000)}, kCd3);
  for (const float cells : {200.F, 2000.F}) {
    int covered = 0;
    for (const RegionCounts& region : draw(cells)) {
      const auto [low, high] = spread.interval(region.expected[kCd3]);
      covered += region.real[kCd3] >= low && region.real[kCd3] <= high ? 1 : 0;
    }
    CHECK(covered == Approx(900).margin(40));
  }
}

}  // namespace scanstain::testing
