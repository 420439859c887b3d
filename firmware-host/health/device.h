#pragma once

#include <optional>

#include "common/file.h"

namespace scanstain {

/// What Linux says about the machine. A reading is empty where there is no such sensor, or it cannot be read.
class Device {
 public:
  /// `root` holds proc/ and sys/.
  explicit Device(Path root) : root_(std::move(root)) {}

  /// Of the hottest thermal zone.
  std::optional<double> temperature_c() const;
  /// Of a Jetson module.
  std::optional<double> power_w() const;
  /// The less of what the machine and this process's control group have left. A Jetson's GPU shares it.
  std::optional<uint64_t> available_memory_bytes() const;

 private:
  Path root_;
};

}  // namespace scanstain
