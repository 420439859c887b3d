#pragma once

#include <atomic>

#include "common/clock.h"
#include "common/progress.h"

namespace scanstain {

/// Shows that a thread is not stuck. Work that reports its progress here keeps it beating.
class Pulse final : public Progress {
 public:
  void beat() { last_ = Clock::now(); }
  void advance(int64_t) override { beat(); }
  double silent_s() const { return seconds_since(last_); }

 private:
  std::atomic<Clock::time_point> last_ = Clock::now();
};

/// Sends READY=1, WATCHDOG=1 or the like as sd_notify(3) describes. It does nothing unless systemd started the process.
void notify_systemd(std::string_view state);

}  // namespace scanstain
