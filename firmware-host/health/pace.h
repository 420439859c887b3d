#pragma once

#include <deque>
#include <optional>

#include "common/clock.h"

namespace scanstain {

/// How fast a count has grown over the last half minute.
class Rate {
 public:
  void note(int count, Clock::time_point now);
  int count() const { return samples_.empty() ? 0 : samples_.back().count; }
  /// 0 until it has grown.
  double per_s(Clock::time_point now) const;

 private:
  struct Sample {
    Clock::time_point time;
    int count;
  };
  std::deque<Sample> samples_;
};

/// Whether the analysis of a slide keeps up with its scan, and when it will be done.
struct Pace {
  Rate received, analysed, finalised;          ///< Frames.
  Clock::time_point caught_up = Clock::now();  ///< When the analysis last had to wait for frames.

  bool is_behind(Clock::time_point now) const;
  /// While frames arrive, and after the last. Empty until there is something to go by.
  std::optional<double> seconds_left_scanning(int frames_expected, Clock::time_point now) const;
  std::optional<double> seconds_left_finishing(Clock::time_point now) const;
};

}  // namespace scanstain
