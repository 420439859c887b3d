#pragma once

#include "calibration/scanner_profile.h"
#include "calibration/seam.h"

namespace scanstain {

struct RawScan {
  double pixel_size_um;
  std::vector<FramePosition> frames;
  FrameReader read;
};

struct Calibration {
  ScannerProfile profile;  ///< Without shading if the overlaps do not show it.
  SeamTally seams;         ///< The overlaps that were looked at, in the profile's orientation.
};

/// Learns a scanner from a sample of the overlaps. The orientation stays `assumed` unless another fits clearly
/// better. The result does not depend on the order of the frames.
Calibration calibrate(const RawScan& scan, Orientation assumed);

}  // namespace scanstain
