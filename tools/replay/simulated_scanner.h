#pragma once

#include "calibration/shading.h"
#include "calibration/stage_geometry.h"
#include "io/sources/scan_source.h"

namespace scanstain {

struct ScannerSettings {
  int frame_width = 2752, frame_height = 2208;
  double overlap = 0.1;
  std::string order = "raster";  ///< Or serpentine, comb (down each column) or shuffled.
  double shading = 0;            ///< The share of the light that a corner loses.
  double dark_level = 0;         ///< How much of the slide's grey level is the camera's offset, which is not shaded.
  int jitter_px = 0;             ///< The most by which the stage misses, along each axis.
  Orientation orientation;
  StagePoint origin_um;  ///< The stage position of the slide's corner.
  uint32_t seed = 1;
};

/// Cuts a slide into the frames that a scanner would take of it. A frame does not depend on the order.
class SimulatedScanner {
 public:
  SimulatedScanner(const Slide& slide, int channel, double pixel_size_um, const ScannerSettings& settings);

  int frame_count() const { return static_cast<int>(rects_.size()); }
  /// Indices count through the frames in raster order.
  std::vector<int> scan_order() const;
  /// `count` frames that are spread over the slide, as focus points are.
  std::vector<int> spread_frames(int count) const;
  wire::Field field(int index) const;
  /// It counts from the frame's corner.
  Image16 expose(int index) const;
  /// The share of the light that reaches a pixel of the frame.
  float transmission(double x_px, double y_px) const;

 private:
  const Slide& slide_;
  int channel_;
  double pixel_size_um_;
  ScannerSettings settings_;
  std::vector<Rect> rects_;
  int columns_;
  ImageF light_;  // empty without shading
};

}  // namespace scanstain
