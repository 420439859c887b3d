#pragma once

#include <optional>

#include "calibration/shading.h"
#include "calibration/stage_geometry.h"

namespace scanstain {

constexpr int kProfileFormatVersion = 1;
constexpr size_t kLargestProfileBytes = 4 << 20;

/// What one scanner does to its frames, with one camera and objective.
struct ScannerProfile {
  double pixel_size_um = 0;
  Orientation orientation;
  std::optional<ShadingFields> shading;
};

std::string profile_text(const ScannerProfile& profile);
/// `name` is for messages.
ScannerProfile parse_profile(std::string_view source, const std::string& name);

}  // namespace scanstain
