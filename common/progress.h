#pragma once

#include <cstdint>
#include <string>

namespace scanstain {

/// How long work reports to its caller. Calls come from any thread. `advance` may throw to cancel the work.
class Progress {
 public:
  virtual ~Progress() = default;
  virtual void begin(const std::string& /*stage*/, int64_t /*steps*/) {}
  virtual void advance(int64_t /*steps*/) {}
  /// Something that the user should know, on a line of its own.
  virtual void note(const std::string& /*message*/) {}
};

}  // namespace scanstain
