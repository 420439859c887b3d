#pragma once

#include <thread>

#include "firmware-host/health/supervisor.h"
#include "firmware-host/service/live_slide.h"

namespace scanstain {

/// The thread that takes a first look at each stored frame, for its quality and its preview, and then releases it to
/// the analysis. Any thread may call any member.
class Greeter {
 public:
  struct Arrival {
    std::shared_ptr<LiveSlide> slide;
    wire::SpooledFrame frame;
    std::optional<Clock::time_point> time;  ///< Empty if it was found in the spool.
  };

  /// `released` is called after each frame.
  Greeter(Path scratch_folder, Progress& log, std::function<void()> released);
  /// Frames that still wait stay in the spool.
  ~Greeter();
  Greeter(const Greeter&) = delete;
  Greeter& operator=(const Greeter&) = delete;

  void add(Arrival arrival);
  const Pulse& pulse() const { return pulse_; }

 private:
  void greet_arrivals();
  void greet(const Arrival& arrival, std::optional<Previewer>& previewer);

  const Path scratch_folder_;
  Progress& log_;
  const std::function<void()> released_;
  Pulse pulse_;
  std::mutex mutex_;  // guards the rest
  std::condition_variable changed_;
  std::deque<Arrival> arrivals_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace scanstain
