#include <set>

#include "firmware-host/health/device.h"
#include "firmware-host/health/pace.h"
#include "firmware-host/health/warnings.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

/// A minute of a scan at 3 frames a second, whose analysis starts 20 frames late.
Pace paced(int analysed_per_s, bool waits_for_frames, Clock::time_point& now) {
  Pace pace;
  now = pace.caught_up;
  for (int second = 1; second <= 60; ++second) {
    now += std::chrono::seconds(1);
    pace.received.note(3 * second, now);
    pace.analysed.note(std::max(0, analysed_per_s * second - 20), now);
    if (waits_for_frames) pace.caught_up = now;
  }
  return pace;
}

std::set<std::string> kinds_for(const ServiceState& state) {
  std::set<std::string> kinds;
  for (const Warning& warning : warnings_for(state)) {
    CHECK((!warning.problem.empty() && !warning.remedy.empty()));
    kinds.insert(warning.kind);
  }
  return kinds;
}

}  // namespace

TEST_CASE("the time left follows whichever is slower, the scan or its analysis", "[service]") {
  Clock::time_point now;
  for (const bool waits : {true, false}) {
    const Pace keeping_up = paced(3, waits, now);
    CHECK_FALSE(keeping_up.is_behind(now));
    CHECK(keeping_up.seconds_left_scanning(900, now).value_or(0) == Approx((900 - 180) / 3));
  }
  const Pace slow = paced(2, false, now);
  CHECK(slow.is_behind(now));
  CHECK(slow.seconds_left_scanning(900, now).value_or(0) == Approx((900 - 100) / 2));
  CHECK(slow.seconds_left_finishing(now).value_or(0) == Approx(180 / 2));
  CHECK_FALSE(slow.seconds_left_scanning(900, now + std::chrono::minutes(1)));
  CHECK_FALSE(Pace().seconds_left_scanning(900, now));
}

TEST_CASE("every warning has a remedy and a metric", "[service]") {
  ServiceState state{
      .slides = std::vector<SlideState>(2),
      .disk = {.free_bytes = 100, .kept_free_bytes = 10, .promised_bytes = 20, .typical_slide_bytes = 50},
      .temperature_c = 84,
      .longest_silence_s = 60};
  state.slides[0].quality = {.with_tissue = 100, .blurred = 4, .saturated = 4};
  CHECK(kinds_for(state).empty());

  state.slides[0].quality = {100, 5, 5};
  state.slides[0].silent_s = 61;
  state.slides[1].is_behind = state.is_stuck = true;
  state.slides[1].status.set_state(wire::Status::FAILED);
  state.slides[1].status.set_frames_missing(1);
  state.temperature_c = 85;
  state.model_problem = state.source_problems.emplace_back("A problem.");
  state.disk.free_bytes = 69;
  std::set<std::string> kinds = kinds_for(state);
  state.disk.free_bytes = 9;
  kinds.merge(kinds_for(state));
  CHECK(kinds == std::set<std::string>(kWarningKinds.begin(), kWarningKinds.end()));
  CHECK(warnings_for(state)[2].kind == "slide-failed");
}

TEST_CASE("a Jetson's sensors are read, and absent ones are left out", "[service]") {
  const ScratchFolder root;
  const Device device(root.path);
  CHECK((!device.temperature_c() && !device.power_w() && !device.available_memory_bytes()));
  const auto put = [&](const std::string& name, const std::string& contents) {
    create_folder((root / name).parent_path());
    write_file(root / name, contents + '\n');
  };
  put("sys/devices/virtual/thermal/thermal_zone0/temp", "-256000");
  put("sys/devices/virtual/thermal/thermal_zone1/temp", "");
  CHECK_FALSE(device.temperature_c());
  put("sys/devices/virtual/thermal/thermal_zone2/temp", "61500");
  put("sys/devices/virtual/thermal/thermal_zone3/temp", "48000");
  CHECK(device.temperature_c() == 61.5);

  const auto rail = [&](const char* chip, int channel, const char* label, int milliamperes) {
    const std::string folder = text("sys/bus/i2c/drivers/ina3221/", chip, "/hwmon/hwmon1/");
    put(text(folder, "in", channel, "_label"), label);
    put(text(folder, "in", channel, "_input"), "5000");
    put(text(folder, "curr", channel, "_input"), text(milliamperes));
  };
  rail("1-0040", 2, "VDD_CPU_CV", 400);
  rail("1-0040", 3, "VIN_SYS_5V0", 1000);
  rail("1-0041", 2, "VDDQ_VDD2_1V8AO", 200);
  CHECK(device.power_w() == 7);
  rail("1-0040", 1, "VDD_IN", 3000);
  CHECK(device.power_w() == 15);

  put("proc/meminfo", "MemTotal: 8000 kB\nMemAvailable:   4000 kB");
  put("proc/self/cgroup", "0::/system.slice/scanstain.service");
  put("sys/fs/cgroup/system.slice/scanstain.service/memory.max", "max");
  CHECK(device.available_memory_bytes() == 4000 << 10);
  put("sys/fs/cgroup/system.slice/memory.max", "9000");
  put("sys/fs/cgroup/system.slice/memory.stat", "anon_thp 5\nanon 2000");
  CHECK(device.available_memory_bytes() == 7000);
}

}  // namespace scanstain::testing
