#pragma once

#include "calibration/scan_calibration.h"
#include "io/spool.h"

namespace scanstain {

/// The orientation and the shading to use for a slide.
struct ScanReview {
  ScannerProfile profile;
  bool overrules_orientation = false;
  bool has_own_shading = false;  ///< Estimated from this slide, because its overlaps belie the service's profile.
  int matched_seams = 0;

  std::vector<std::string> notices() const;
};

/// Holds what the scanner and the service's profile say against the overlaps of `frames`, in any order.
ScanReview review_scan(const Spool& spool, const std::vector<wire::SpooledFrame>& frames);

}  // namespace scanstain
