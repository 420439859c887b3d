#pragma once

#include "calibration/scan_calibration.h"
#include "firmware-host/service/admission.h"
#include "tools/replay/simulated_scanner.h"
#include "tools/synthetic_slide.h"

namespace scanstain::testing {

/// The frames of a synthetic slide, in memory, each with noise of its own.
struct SimulatedScan {
  SyntheticSlide slide;
  SimulatedScanner scanner;
  std::vector<Image16> pixels;
  RawScan raw;

  SimulatedScan(const SyntheticSettings& tissue, const ScannerSettings& settings, float noise = 0)
      : slide(tissue),
        scanner(slide, 0, tissue.pixel_size_um, settings),
        raw{tissue.pixel_size_um, {}, [this](int index, const Rect& part) { return pixels[index].cropped(part); }} {
    for (int index = 0; index < scanner.frame_count(); ++index) {
      Random random(index);
      for (uint16_t& value : pixels.emplace_back(scanner.expose(index)).pixels)
        value = static_cast<uint16_t>(round_int(static_cast<float>(value) + noise * random.bell()));
      raw.frames.push_back(position_of(scanner.field(index)));
    }
  }
};

}  // namespace scanstain::testing
