#pragma once

#include "calibration/seam.h"
#include "calibration/stage_geometry.h"
#include "firmware-host/census.h"
#include "io/outline_files.h"
#include "io/readers/scene_slide.h"
#include "io/region_file.h"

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

/// Which part of which file a slide is.
struct FileRecord {
  Path path;
  int scene;
  std::string scene_name;
  bool is_one_of_several;
  std::pair<int, int> origin_px;
  PlaneChoice plane;
  GreyScale grey_scale;
};

/// What goes in a result folder.
struct ResultChoices {
  Outlines outlines = Outlines::kAutoAndAll;  ///< The console shows every cell.
  bool has_labels = false;
  std::vector<Region> regions;
  std::string key;  ///< Stands for the input and every setting, so that a later run can tell that it is done.
};

/// What is known of a slide apart from its pixels.
struct SlideDescription {
  std::string name, channel_name;
  SlideGrid grid;
  int bits = 16;
  bool synthetic = false;
  std::vector<std::string> notices;
  std::optional<ScanRecord> scan;
  std::optional<FileRecord> file;
  std::optional<double> pixel_height_um;  ///< Where the file gives one; it is within 2% of the width.
  ResultChoices results;
  std::string made_with;       ///< Set by the job.
  bool is_open_ended = false;  ///< The grid is up to kOpenEndSlack times too long, until `SlideJob::trim`.
};

}  // namespace scanstain
