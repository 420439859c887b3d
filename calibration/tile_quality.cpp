#include "calibration/tile_quality.h"

namespace scanstain {

TileSignals::TileSignals(const ImageF& normalised, const Image<uint8_t>& on_nuclei) {
  constexpr float kDimmest = 0.1F;  // below this is noise and glow
  const int width = normalised.rect.width, height = normalised.rect.height;
  for (int y = 0; y < height; ++y) {
    const float* row = &normalised.pixels[static_cast<size_t>(y) * width];
    roughness.add(row, width - Roughness::kLongestLag, 1);
    if (y + Roughness::kLongestLag < height) roughness.add(row, width, width);
    const uint8_t* inside = &on_nuclei.pixels[static_cast<size_t>(y) * width];
    float pixels = 0, light = 0, power = 0, all = 0;
#pragma omp simd reduction(+ : pixels, light, power, all)
    for (int x = 0; x < width; ++x) {
      const float value = std::min(1.F, std::max(0.F, row[x])), share = inside[x];
      pixels += share;
      light += share * value;
      power += share * value * value;
      all += std::max(share, value > kDimmest ? 1.F : 0.F) * value * value;
    }
    nucleus_pixels += pixels, nucleus_light += light, nucleus_power += power, all_power += all;
  }
}

TileSignals& TileSignals::operator+=(const TileSignals& other) {
  for (size_t lag = 0; lag < roughness.squares.size(); ++lag) roughness.squares[lag] += other.roughness.squares[lag];
  roughness.samples += other.roughness.samples;
  for (const auto sum : {&TileSignals::nucleus_pixels, &TileSignals::nucleus_light, &TileSignals::nucleus_power,
                         &TileSignals::all_power})
    this->*sum += other.*sum;
  return *this;
}

double TileSignals::focus() const {
  // Noise moves the rise by about its own square over the root of the samples.
  constexpr double kLeastRiseOverNoise = 60, kFewestSamples = 2000;
  const bool is_clear = roughness.samples >= kFewestSamples &&
                        roughness.coarse() > kLeastRiseOverNoise * roughness.squares[0] / std::sqrt(roughness.samples);
  return is_clear ? roughness.sharpness() : NAN;
}

bool TileSignals::is_blurred() const {
  constexpr double kLeastFocus = 0.34;
  return focus() < kLeastFocus;
}

double TileSignals::nuclear_likeness() const {
  if (nucleus_light == 0) return 0;
  const double mean = nucleus_light / nucleus_pixels;
  return explained_share() * mean * mean / std::sqrt(std::max(1e-6, nucleus_power / nucleus_pixels - mean * mean));
}

}  // namespace scanstain
