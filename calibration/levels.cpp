#include "calibration/levels.h"

namespace scanstain {

Levels rounded_levels(const SlideStatistics& statistics) {
  if (!statistics.has_signal) return {};
  const auto rounded_width = [&](RangeRule rule) {
    const IntensityRange range = statistics.range(rule);
    return std::exp2(std::round(std::log2(range.high - range.low) * kRangeStepsPerOctave) / kRangeStepsPerOctave);
  };
  const double width = rounded_width(RangeRule::kFromBackground);
  const double step = std::max(1.0, std::exp2(std::floor(std::log2(width / 640))));
  const double background = step * std::round(statistics.background / step), white = background + width;
  return {true, statistics.zeros_are_fill, background, white - rounded_width(RangeRule::kFromMean), white};
}

}  // namespace scanstain
