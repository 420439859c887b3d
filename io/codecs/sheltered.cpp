#include "io/codecs/sheltered.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "common/error.h"

namespace scanstain {
namespace {

constexpr int kIdleMs = 5000, kLongestAnswerS = 120;

template <class Move>
bool move_all(size_t bytes, const Move& move) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count = move(done, bytes - done);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += count;
  }
  return true;
}

[[noreturn]] void serve(int descriptor, bool (*answer)(const ProcessLink&)) {
  // The parent's locks, ports and handlers must not live on here, and a crash leaves no core file.
  dup2(descriptor, 0);
  closefrom(1);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, SIG_IGN);
  for (const int number : {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGSEGV}) std::signal(number, SIG_DFL);
  prctl(PR_SET_DUMPABLE, 0);
  for (pollfd request{0, POLLIN, 0}; poll(&request, 1, kIdleMs) > 0;) {
    alarm(kLongestAnswerS);
    if (!answer({0})) break;
    alarm(0);
  }
  _exit(0);
}

[[noreturn]] void fail(int code) { throw Error("cannot start a decoder: ", std::generic_category().message(code)); }

}  // namespace

bool ProcessLink::send(const void* data, size_t bytes) const {
  return move_all(bytes, [&](size_t done, size_t left) {
    return ::send(descriptor, static_cast<const char*>(data) + done, left, MSG_NOSIGNAL);
  });
}

bool ProcessLink::receive(void* data, size_t bytes) const {
  return move_all(bytes, [&](size_t done, size_t left) {
    return recv(descriptor, static_cast<char*>(data) + done, left, MSG_WAITALL);
  });
}

ShelteredProcess::ShelteredProcess(bool (*answer)(const ProcessLink&)) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail(errno);
  child_ = fork();
  if (child_ == 0) serve(ends[1], answer);
  const int code = errno;
  close(ends[1]);
  link_ = {ends[0]};
  if (child_ > 0) return;
  close(ends[0]);
  fail(code);
}

ShelteredProcess::~ShelteredProcess() {
  close(link_.descriptor);
  kill(child_, SIGKILL);
  while (waitpid(child_, nullptr, 0) < 0 && errno == EINTR) continue;
}

}  // namespace scanstain
