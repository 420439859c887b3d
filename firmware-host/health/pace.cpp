#include "firmware-host/health/pace.h"

#include <algorithm>

namespace scanstain {
namespace {

constexpr Seconds kWindow{30}, kLongestBusyTime{15};
constexpr double kLeastShareAnalysed = 0.9;

std::optional<double> time_for(int frames, double per_s) {
  return per_s > 0 ? std::optional(std::max(0, frames) / per_s) : std::nullopt;
}

}  // namespace

void Rate::note(int count, Clock::time_point now) {
  if (count == this->count()) return;
  if (count < this->count()) samples_.clear();
  if (count > 0) samples_.push_back({now, count});
  while (samples_.size() > 2 && now - samples_[1].time > kWindow) samples_.pop_front();
}

double Rate::per_s(Clock::time_point now) const {
  const auto recent = std::find_if(samples_.begin(), samples_.end(),
                                   [&](const Sample& sample) { return now - sample.time <= kWindow; });
  if (recent == samples_.end()) return 0;
  const Sample& first = recent == samples_.begin() ? *recent : *std::prev(recent);
  return (count() - first.count) / std::max(1.0, Seconds(now - first.time).count());
}

bool Pace::is_behind(Clock::time_point now) const {
  return now - caught_up > kLongestBusyTime && analysed.per_s(now) < kLeastShareAnalysed * received.per_s(now);
}

std::optional<double> Pace::seconds_left_scanning(int frames_expected, Clock::time_point now) const {
  return is_behind(now) ? time_for(frames_expected - analysed.count(), analysed.per_s(now))
                        : time_for(frames_expected - received.count(), received.per_s(now));
}

std::optional<double> Pace::seconds_left_finishing(Clock::time_point now) const {
  return time_for(received.count() - finalised.count(), std::max(finalised.per_s(now), analysed.per_s(now)));
}

}  // namespace scanstain
