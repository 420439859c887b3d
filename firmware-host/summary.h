#pragma once

#include "firmware-host/slide_analysis.h"
#include "firmware-host/slide_description.h"

namespace scanstain {

constexpr int kResultFormatVersion = 1;

/// The text of summary.json. Ratios with nothing to divide by are null.
std::string make_summary(const SlideDescription& slide, const Networks& networks, const SlideStatistics& statistics,
                         const Normalisation& normalisation, const std::string& normalisation_source,
                         const Census& census);

/// What the program itself needs of an earlier summary.json.
struct StoredSummary {
  Counts counts;
  std::optional<Normalisation> normalisation;
  std::optional<std::string> scan_key;
  int frames_received = 0, frames_missing = 0;
  std::vector<std::string> notices;
};

StoredSummary read_summary(const Path& path);

}  // namespace scanstain
