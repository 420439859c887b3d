#pragma once

#include <cmath>

#include "common/image.h"

namespace scanstain {

/// How signed, 32-bit and floating-point values become grey levels: (value + offset) x gain, rounded, within 16 bits.
struct GreyScale {
  double offset = 0, gain = 1;

  double level(double value) const { return (value + offset) * gain; }
  Image16 levels(const Image<double>& values) const;
  bool operator==(const GreyScale&) const = default;
};

/// Finds the scale for a channel from all of its values, in any order.
class ValueSurvey {
 public:
  void add(const Image<double>& values);
  void add(const ValueSurvey& other);

  /// Whole numbers that fit are kept, or moved up if some are negative. Other values get the largest power of two that
  /// fits, leaving out the rare ones that lie far from the rest.
  GreyScale scale() const;

 private:
  /// The value that `rank` others precede, rounded down or up to 8 significant bits.
  double ranked(int64_t rank, bool rounds_up) const;

  std::vector<int64_t> counts_ = std::vector<int64_t>(1 << 16);  // of values other than 0
  double least_ = HUGE_VAL, most_ = -HUGE_VAL;
  bool are_whole_ = true;
};

}  // namespace scanstain
