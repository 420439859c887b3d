#include "calibration/frame_quality.h"

#include <bit>
#include <numeric>

#include "common/resample.h"

namespace scanstain {
namespace {

constexpr int kLines = 48;
constexpr double kShortestStepUm = 1, kLeastSharpness = 0.38;
constexpr int kFewestSamples = 4000;

/// All ones, perhaps shifted up, as cameras with fewer bits than their samples have it.
bool is_full_scale(unsigned value) {
  return std::popcount(value) >= 8 && std::has_single_bit((value >> std::countr_zero(value)) + 1);
}

}  // namespace

void Roughness::add(const float* values, int count, ptrdiff_t step) {
  for (size_t lag = 0; lag < squares.size(); ++lag) {
    const float* further = values + (step << lag);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; ++i) sum += (further[i] - values[i]) * (further[i] - values[i]);
    squares[lag] += sum;
  }
  samples += std::max(count, 0);
}

void SaturationTally::add(const Image16& pixels) {
  uint16_t most = 0;
  for (const uint16_t value : pixels.pixels) most = std::max(most, value);
  if (most > brightest_) brightest_ = most, at_brightest_ = 0;
  if (is_full_scale(brightest_))
    at_brightest_ += static_cast<double>(std::count(pixels.pixels.begin(), pixels.pixels.end(), brightest_));
  pixels_ += static_cast<double>(pixels.pixels.size());
}

double SaturationTally::share() const { return at_brightest_ > 0 ? at_brightest_ / pixels_ : 0; }

FrameQuality judge_frame(int width, int height, double pixel_size_um, const std::function<Image16(const Rect&)>& read) {
  const int step_px = std::min(height, ceil_int(kShortestStepUm / pixel_size_um)),
            lines = std::min(kLines, height / step_px);
  Roughness roughness;
  SaturationTally saturation;
  double sum = 0;
  for (int index = 0; index < lines; ++index) {
    const Image16 band = read({0, height / step_px * index / lines * step_px, width, step_px});
    saturation.add(band);
    const Image16 binned = bin(band, step_px);
    const std::vector<float> line(binned.pixels.begin(), binned.pixels.end());
    roughness.add(line.data(), binned.rect.width - Roughness::kLongestLag, 1);
    sum = std::accumulate(line.begin(), line.end(), sum);
  }
  const double samples = roughness.samples;
  const auto stands_out = [&](double rise) {
    return samples >= kFewestSamples && rise > roughness.squares[0] / 2 &&
           std::sqrt(rise / samples) > std::max(1.0, 0.01 * sum / samples);
  };
  FrameQuality quality;
  quality.has_structure = stands_out(roughness.fine() + roughness.coarse());
  quality.is_saturated = saturation.share() > kMostSaturatedShare;
  quality.is_blurred =
      quality.has_structure && stands_out(roughness.coarse()) && roughness.sharpness() < kLeastSharpness;
  return quality;
}

}  // namespace scanstain
