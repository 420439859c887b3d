#pragma once

#include <sys/types.h>

#include <cstddef>

namespace scanstain {

/// One end of the link between two processes. The calls return false once the other has gone.
struct ProcessLink {
  int descriptor = -1;

  bool send(const void* data, size_t bytes) const;
  bool receive(void* data, size_t bytes) const;
};

/// A child process for library code that damaged input can crash or hang. It calls `answer` for each request until
/// that returns false, and ends by itself when it is idle. `answer` runs after a fork: it may allocate, but must not
/// lock or throw.
class ShelteredProcess {
 public:
  explicit ShelteredProcess(bool (*answer)(const ProcessLink& link));
  ~ShelteredProcess();
  ShelteredProcess(const ShelteredProcess&) = delete;
  ShelteredProcess& operator=(const ShelteredProcess&) = delete;

  const ProcessLink& link() const { return link_; }

 private:
  ProcessLink link_;
  pid_t child_;
};

}  // namespace scanstain
