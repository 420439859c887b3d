#pragma once

#include "calibration/seam.h"
#include "calibration/stage_geometry.h"
#include "firmware-host/census.h"

namespace scanstain {

constexpr const char* kSyntheticNotice =
    "This slide is synthetic: scanstain generated it, and it shows no real tissue.";

constexpr int kOpenEndSlack = 4;

/// How a slide was put together from a scanner's frames.
struct ScanRecord {
  struct MissingFrame {
    int index;
    std::optional<StagePoint> planned_um;
  };
  struct Scene {
    std::string name;
    Rect bounds;
    Counts counts;
  };

  std::string key;
  int frames_received = 0;
  std::vector<MissingFrame> missing_frames;
  std::vector<Scene> scenes;
  Orientation orientation;
  StagePoint origin_um;  ///< Of the image's top left corner.
  std::string shading;   ///< "none", "profile" or "estimated".
  SeamTally seams;
};

/// What is known of a slide apart from its pixels.
struct SlideDescription {
  std::string name, channel_name;
  SlideGrid grid;
  int bits = 16;
  bool synthetic = false;
  std::vector<std::string> notices;
  std::optional<ScanRecord> scan;
  std::string made_with;       ///< Set by the job.
  bool is_open_ended = false;  ///< The grid is up to kOpenEndSlack times too long, until `SlideJob::trim`.
};

}  // namespace scanstain
