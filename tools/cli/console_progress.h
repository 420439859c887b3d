#pragma once

#include <mutex>

#include "common/clock.h"
#include "common/error.h"
#include "common/progress.h"

namespace scanstain {

struct Interrupted : Error {
  int signal;
  explicit Interrupted(int number, const char* outcome = "nothing was written")
      : Error("interrupted; ", outcome), signal(number) {}
};

/// Progress on stderr: a bar on a terminal, and otherwise a line for each stage and every half minute. While one
/// exists, the first SIGINT, SIGTERM or SIGHUP makes `advance` throw, so that unfinished files are removed.
class ConsoleProgress final : public Progress {
 public:
  /// Quiet leaves out the progress, and mute the notes.
  explicit ConsoleProgress(bool quiet, bool mute = false);
  ~ConsoleProgress() override;
  void begin(const std::string& stage, int64_t steps) override;
  void advance(int64_t steps) override;
  void note(const std::string& message) override;

 private:
  void draw();
  void erase_bar() const;

  const bool quiet_, mute_, on_terminal_;
  std::mutex mutex_;
  std::string stage_;
  int64_t done_ = 0, total_ = 0;
  Clock::time_point began_, drawn_;
};

/// Replaces control characters, so that text from a file cannot drive the terminal.
std::string printable(std::string untrusted);

}  // namespace scanstain
