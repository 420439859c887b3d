#pragma once

namespace scanstain {

/// Where a normalised range starts. Both end at mu + 3 sigma of the stained pixels.
enum class RangeRule {
  kFromMean,        ///< At mu, as in the HoechstGAN paper.
  kFromBackground,  ///< At the background, which keeps dim nuclei.
};

/// The raw intensities that a network sees as black and as white.
struct IntensityRange {
  double low = 0, high = 1;

  double normalise(double intensity) const { return (intensity - low) / (high - low); }
};

}  // namespace scanstain
