#pragma once

#include "firmware-host/summary.h"
#include "scanstain.pb.h"

namespace scanstain {

/// Of the frames that have been looked at. Only those with tissue have a focus.
struct QualityTally {
  int with_tissue = 0, blurred = 0, saturated = 0;
};

inline Counts counts_of(const wire::Status& status) {
  const wire::Counts& counts = status.counts();
  return {static_cast<int64_t>(counts.total()), static_cast<int64_t>(counts.cd3()), static_cast<int64_t>(counts.cd8())};
}

/// One slide at one moment.
struct SlideState {
  wire::Status status;
  double tissue_mm2 = 0;
  std::string finished;  ///< In ISO 8601, once it is done. The rest is for unfinished slides.
  std::optional<int> frames_expected;
  QualityTally quality;
  std::optional<double> seconds_left;
  bool is_behind = false;
  double silent_s = 0;
  std::string failure;
  Counts flagged;  ///< These two are known once it is done.
  double flagged_mm2 = 0;
};

struct DiskState {
  uint64_t free_bytes = 0, kept_free_bytes = 0;
  uint64_t promised_bytes = 0;       ///< What is kept free, and what unfinished slides may still need.
  uint64_t typical_slide_bytes = 0;  ///< For 15 x 15 mm from the last scanner.
};

/// The whole service at one moment.
struct ServiceState {
  double uptime_s = 0;
  std::vector<SlideState> slides;  ///< Unfinished, oldest first.
  std::optional<SlideState> last_finished;
  uint64_t frames_stored = 0, slides_finished = 0;  ///< Since the start.
  Json models;
  std::string model_problem;
  std::vector<std::string> source_problems;
  DiskState disk;
  std::optional<double> temperature_c, power_w;
  std::optional<uint64_t> available_memory_bytes;
  double longest_silence_s = 0;  ///< That a scanner is allowed.
  bool is_stuck = false;
};

}  // namespace scanstain
