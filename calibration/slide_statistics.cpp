#include "calibration/slide_statistics.h"

#include <utility>

namespace scanstain {
namespace {

constexpr double kBackgroundQuantile = 0.1, kNoiseQuantile = 0.25;
constexpr double kNoiseSigmas = 3;
constexpr double kLeastRangeLevels = 8, kLeastRangeOverNoise = 6;

struct Moments {
  double mean, sigma, skew, excess_kurtosis;
};

/// Of the values clipped at `highest`, each counted `weight(value)` times.
template <class Weight>
Moments moments(const Histogram& histogram, double highest, const Weight& weight) {
  std::vector<std::pair<double, double>> counted;  // values and their weights
  double total = 0, mean = 0;
  for (int value = 0; value < Histogram::kBins; ++value) {
    if (histogram[value] == 0) continue;
    counted.emplace_back(std::min<double>(value, highest), static_cast<double>(histogram[value]) * weight(value));
    total += counted.back().second;
    mean += counted.back().second * counted.back().first;
  }
  mean /= total;
  double second = 0, third = 0, fourth = 0;
  for (const auto& [value, count] : counted) {
    const double offset = value - mean, weighted_square = count / total * offset * offset;
    second += weighted_square;
    third += weighted_square * offset;
    fourth += weighted_square * offset * offset;
  }
  return {mean, std::sqrt(second), third / std::pow(second, 1.5), fourth / (second * second) - 3};
}

/// A clipped background has values just above zero; fill is set apart from everything that was scanned.
bool zeros_are_fill(const Survey& survey, const Histogram& pixels) {
  if (4 * survey.patches_without_zeros < survey.with_zeros.noise.count()) return false;
  int finest_step = Histogram::kBins;
  for (int value = 1, previous = 0; value < Histogram::kBins; ++value)
    if (pixels[value] != 0) finest_step = std::min(finest_step, value - std::exchange(previous, value));
  return pixels[0] > 0 && pixels.quantile(1e-3, 1) > 3 * finest_step;
}

/// Smoothed or compressed noise passes for structure, but stays a symmetric bell. Tissue is skewed or, where it is
/// dense enough to be symmetric, flat-topped.
bool is_bell(const Histogram& pixels) {
  const Moments all = moments(pixels, Histogram::kBins, [](int) { return 1.0; });
  return std::abs(all.skew) < 0.1 && all.excess_kurtosis > -0.15;
}

}  // namespace

SlideStatistics fit_statistics(const Survey& survey) {
  SlideStatistics result;
  Survey::Tally tally = survey.without_zeros;
  tally.pixels.add(survey.with_zeros.pixels);
  result.zeros_are_fill = zeros_are_fill(survey, tally.pixels);
  if (result.zeros_are_fill) {
    tally.pixels = survey.without_zeros.pixels;
  } else {
    tally.block_means.add(survey.with_zeros.block_means);
    tally.inner_block_means.add(survey.with_zeros.inner_block_means);
    tally.noise.add(survey.with_zeros.noise);
  }
  // In dense tissue the glass at its edge would be most of the dark blocks. Sparse nuclei are all edge.
  const bool is_dense = 2 * tally.inner_block_means.count() > tally.block_means.count();
  const double background = result.background =
      (is_dense ? tally.inner_block_means : tally.block_means).quantile(kBackgroundQuantile);
  result.noise = tally.noise.quantile(kNoiseQuantile) / 16.0;
  const int above_noise = floor_int(background + kNoiseSigmas * result.noise) + 1;
  if (tally.pixels.count(above_noise) == 0 || is_bell(tally.pixels)) return result;

  // The background peak is set aside by a ramp from 10% to 20% of the range, so that no grey level tips the fit.
  // Clipping at the top keeps debris and saturation out of it. Both depend on the range, hence the iteration.
  double span = tally.pixels.quantile(0.98, above_noise) - background;
  for (int iteration = 0; iteration < 30; ++iteration) {
    const double start = background + std::max(0.1 * span, kNoiseSigmas * result.noise);
    const Moments stained = moments(tally.pixels, background + span,
                                    [&](int value) { return std::clamp((value - start) / (0.1 * span), 0.0, 1.0); });
    if (!std::isfinite(stained.mean)) return result;
    result.mean = stained.mean;
    result.sigma = std::max(stained.sigma, 0.05 * (stained.mean - background));
    span = result.mean + 3 * result.sigma - background;
  }
  result.has_signal = span >= std::max(kLeastRangeLevels, kLeastRangeOverNoise * result.noise);
  return result;
}

}  // namespace scanstain
