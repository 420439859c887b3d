#pragma once

#include "calibration/patch_survey.h"
#include "common/intensity_range.h"

namespace scanstain {

/// One channel of a slide, in raw grey levels. Gain and offset move all of these alike.
struct SlideStatistics {
  bool has_signal = false;      ///< False for glass or noise alone; the rest is then meaningless.
  bool zeros_are_fill = false;  ///< Exact zeros mark unscanned area, not a clipped background.
  double background = 0, noise = 0;
  double mean = 0, sigma = 0;  ///< The normal fit to the stained pixels.

  IntensityRange range(RangeRule rule) const {
    return {rule == RangeRule::kFromMean ? mean : background, mean + 3 * sigma};
  }
};

SlideStatistics fit_statistics(const Survey& survey);

}  // namespace scanstain
