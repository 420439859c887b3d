#pragma once

#include "calibration/slide_statistics.h"

namespace scanstain {

/// A slide's statistics as the gate and the networks use them, in raw grey levels. They are rounded to a grid, so
/// that a good estimate from part of a slide gives exactly the results of the whole.
struct Levels {
  bool has_signal = false, zeros_are_fill = false;
  double background = 0, mean = 0, white = 1;

  IntensityRange range(RangeRule rule) const { return {rule == RangeRule::kFromMean ? mean : background, white}; }
  bool operator==(const Levels&) const = default;
};

/// The width of a range has this many steps to a doubling.
constexpr int kRangeStepsPerOctave = 96;

Levels rounded_levels(const SlideStatistics& statistics);

}  // namespace scanstain
