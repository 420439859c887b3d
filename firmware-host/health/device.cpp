#include "firmware-host/health/device.h"

#include <fstream>
#include <map>
#include <vector>

#include "common/error.h"

namespace scanstain {
namespace {

namespace fs = std::filesystem;

/// What follows `label` on the first line that starts with it.
template <class Value>
std::optional<Value> read_value(const Path& path, const std::string& label = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(label)) continue;
    std::istringstream rest(line.substr(label.size()));
    if (Value value{}; rest >> value) return value;
    break;
  }
  return std::nullopt;
}

std::vector<Path> entries_of(const Path& folder) {
  std::error_code absent;
  return {fs::directory_iterator(folder, absent), {}};
}

}  // namespace

std::optional<double> Device::temperature_c() const {
  constexpr double kOfflineBelowC = -100;  // Jetson says -256
  std::optional<double> hottest;
  for (const Path& zone : entries_of(root_ / "sys/devices/virtual/thermal")) {
    const std::optional<double> millidegrees = read_value<double>(zone / "temp");
    // Some power-management chips have a zone that always says 100 degrees.
    if (millidegrees && *millidegrees / 1000 > kOfflineBelowC && read_value<std::string>(zone / "type") != "PMIC-Die")
      hottest = std::max(hottest.value_or(kOfflineBelowC), *millidegrees / 1000);
  }
  return hottest;
}

std::optional<double> Device::power_w() const {
  std::map<std::string, double> rails_w;
  for (const Path& chip : entries_of(root_ / "sys/bus/i2c/drivers/ina3221")) {
    for (const Path& monitor : entries_of(chip / "hwmon")) {
      for (const int channel : {1, 2, 3}) {
        const auto label = read_value<std::string>(monitor / text("in", channel, "_label"));
        const auto millivolts = read_value<double>(monitor / text("in", channel, "_input"));
        const auto milliamperes = read_value<double>(monitor / text("curr", channel, "_input"));
        if (label && millivolts && milliamperes) rails_w[*label] = *millivolts * *milliamperes / 1e6;
      }
    }
  }
  if (rails_w.empty()) return std::nullopt;
  if (rails_w.contains("VDD_IN")) return rails_w["VDD_IN"];
  double total_w = 0;
  for (const auto& [label, watts] : rails_w)
    total_w += label == "VDDQ_VDD2_1V8AO" ? 0 : watts;  // part of AGX Orin's 5 V rail
  return total_w;
}

std::optional<uint64_t> Device::available_memory_bytes() const {
  std::optional<uint64_t> bytes = read_value<uint64_t>(root_ / "proc/meminfo", "MemAvailable:");
  if (bytes) *bytes <<= 10;
  const Path own = read_value<std::string>(root_ / "proc/self/cgroup", "0::").value_or("");
  for (Path group = own.relative_path();; group = group.parent_path()) {
    const Path folder = root_ / "sys/fs/cgroup" / group;
    const auto limit = read_value<uint64_t>(folder / "memory.max"),
               used = read_value<uint64_t>(folder / "memory.stat", "anon ");
    if (limit && used) bytes = std::min(bytes.value_or(UINT64_MAX), *limit - std::min(*limit, *used));
    if (group.empty()) return bytes;
  }
}

}  // namespace scanstain
