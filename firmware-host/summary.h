#pragma once

#include "firmware-host/slide_job.h"

namespace scanstain {

constexpr int kResultFormatVersion = 1;

/// The text of summary.json. Ratios with nothing to divide by are null.
std::string make_summary(const SlideDescription& slide, const Networks& networks, const SlideStatistics& statistics,
                         const Census& census);

}  // namespace scanstain
