#include "calibration/frame_quality.h"

#include <array>
#include <bit>

#include "common/resample.h"

namespace scanstain {
namespace {

constexpr int kLines = 48;
constexpr double kShortestStepUm = 1, kLeastSharpness = 0.38, kMostSaturatedShare = 0.03;
constexpr std::array kLags{1, 2, 4};
constexpr int kFewestSamples = 4000;

/// All ones, perhaps shifted up, as cameras with fewer bits than their samples have it.
bool is_full_scale(unsigned value) {
  return std::popcount(value) >= 8 && std::has_single_bit((value >> std::countr_zero(value)) + 1);
}

}  // namespace

FrameQuality judge_frame(int width, int height, double pixel_size_um, const std::function<Image16(const Rect&)>& read) {
  const int step_px = std::min(height, ceil_int(kShortestStepUm / pixel_size_um)),
            lines = std::min(kLines, height / step_px);
  std::array<double, kLags.size()> squares{};
  double sum = 0, samples = 0, pixels = 0, at_brightest = 0;
  uint16_t brightest = 0;
  for (int index = 0; index < lines; ++index) {
    const Image16 band = read({0, height / step_px * index / lines * step_px, width, step_px});
    if (const uint16_t most = *std::max_element(band.pixels.begin(), band.pixels.end()); most > brightest) {
      brightest = most;
      at_brightest = 0;
    }
    at_brightest += static_cast<double>(std::count(band.pixels.begin(), band.pixels.end(), brightest));
    pixels += static_cast<double>(band.pixels.size());
    const std::vector<uint16_t> line = bin(band, step_px).pixels;
    for (size_t x = 0; x + kLags.back() < line.size(); ++x, ++samples) {
      sum += line[x];
      for (size_t lag = 0; lag < kLags.size(); ++lag) squares[lag] += std::pow(line[x + kLags[lag]] - line[x], 2);
    }
  }
  // Noise adds the same to the squared difference at every lag, so it drops out of these two. Their ratio is 0.25 in a
  // smooth image, and above 0.5 where nuclei have edges.
  const double fine = squares[1] - squares[0], coarse = squares[2] - squares[1];
  FrameQuality quality;
  const auto stands_out = [&](double rise) {
    return samples >= kFewestSamples && rise > squares[0] / 2 &&
           std::sqrt(rise / samples) > std::max(1.0, 0.01 * sum / samples);
  };
  quality.has_structure = stands_out(fine + coarse);
  quality.is_saturated = is_full_scale(brightest) && at_brightest > kMostSaturatedShare * pixels;
  quality.is_blurred = quality.has_structure && stands_out(coarse) && fine < kLeastSharpness * coarse;
  return quality;
}

}  // namespace scanstain
