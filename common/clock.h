#pragma once

#include <chrono>
#include <ctime>
#include <iomanip>

#include "common/error.h"

namespace scanstain {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

inline double seconds_since(Clock::time_point start) { return Seconds(Clock::now() - start).count(); }

/// In ISO 8601.
inline std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  return text(std::put_time(gmtime_r(&now, &parts), "%FT%TZ"));
}

}  // namespace scanstain
