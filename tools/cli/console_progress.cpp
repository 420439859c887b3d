#include "tools/cli/console_progress.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <iomanip>
#include <iostream>

namespace scanstain {
namespace {

std::atomic<int> received_signal = 0;

void on_signal(int number) {
  received_signal = number;
  std::signal(number, SIG_DFL);
}

}  // namespace

std::string printable(std::string untrusted) {
  std::replace_if(
      untrusted.begin(), untrusted.end(), [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, '?');
  return untrusted;
}

ConsoleProgress::ConsoleProgress(bool quiet, bool mute)
    : quiet_(quiet), mute_(mute), on_terminal_(isatty(STDERR_FILENO) == 1) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, on_signal);
  if (std::signal(SIGHUP, on_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // under nohup
}

ConsoleProgress::~ConsoleProgress() { erase_bar(); }

void ConsoleProgress::erase_bar() const {
  if (on_terminal_ && !quiet_) std::cerr << "\r\033[K";
}

void ConsoleProgress::begin(const std::string& stage, int64_t steps) {
  const std::lock_guard lock(mutex_);
  stage_ = stage;
  done_ = 0;
  total_ = std::max<int64_t>(steps, 1);
  began_ = Clock::now();
  draw();
}

void ConsoleProgress::advance(int64_t steps) {
  if (received_signal != 0) throw Interrupted(received_signal);
  const std::lock_guard lock(mutex_);
  done_ = std::min(total_, done_ + steps);
  if (Clock::now() - drawn_ > std::chrono::milliseconds(on_terminal_ ? 100 : 30'000)) draw();
}

void ConsoleProgress::note(const std::string& message) {
  if (mute_) return;
  const std::lock_guard lock(mutex_);
  erase_bar();
  std::cerr << printable(message) + '\n';
}

void ConsoleProgress::draw() {
  drawn_ = Clock::now();
  if (quiet_ || total_ == 0) return;
  constexpr int kBarColumns = 30;
  const auto filled = static_cast<size_t>(kBarColumns * done_ / total_);
  std::string line = text(std::left, std::setw(19), stage_, '[', std::string(filled, '#'),
                          std::string(kBarColumns - filled, '.'), "] ", 100 * done_ / total_, '%');
  if (done_ > 0) {
    const auto left_s = std::chrono::ceil<std::chrono::seconds>((drawn_ - began_) / done_ * (total_ - done_)).count();
    line += left_s < 3600 ? text(", ", left_s / 60, ':', std::setw(2), std::setfill('0'), left_s % 60, " left")
                          : text(", ", left_s / 3600, " h ", left_s / 60 % 60, " min left");
  }
  erase_bar();
  std::cerr << line + (on_terminal_ ? "" : "\n");
}

}  // namespace scanstain
