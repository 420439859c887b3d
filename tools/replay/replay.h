#pragma once

#include "tools/replay/scan_client.h"
#include "tools/replay/simulated_scanner.h"

namespace scanstain {

struct ReplaySettings {
  Seconds patience{60};
  ScannerSettings scanner;
  double frames_per_s = 0;  ///< 0 for as fast as the service takes them.
  bool has_plan = true;
  int prescan_frames = 0;
  int dropped_links = 0;
  bool waits = false;
};

/// Told when a frame began to be sent and when it was acknowledged, on the steady clock.
using FrameTimer = std::function<void(int index, Seconds sent, Seconds stored)>;

/// Plays a slide to a service. `begin` gets the plan and the prescan here. Returns the last status.
wire::Status replay(const Slide& slide, int channel, wire::Begin begin, const ReplaySettings& settings,
                    const ServiceAccess& access, Progress& progress, const FrameTimer& timer = {});

}  // namespace scanstain
