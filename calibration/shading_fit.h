#pragma once

#include <optional>

#include "calibration/seam.h"
#include "calibration/shading.h"
#include "calibration/stage_geometry.h"

namespace scanstain {

/// Estimates shading from overlaps, where the same tissue is seen in two parts of the field. That needs few frames,
/// and tissue that is brighter in some places than in others does not mislead it.
class ShadingFit {
 public:
  ShadingFit(int frame_width, int frame_height) : width_(frame_width), height_(frame_height) {}

  /// The images are the overlap of the two frames, whose rectangles are on the same grid.
  void add(const Rect& first_frame, const Image16& first, const Rect& second_frame, const Image16& second,
           const Seam& seam, double pixel_size_um);
  /// Empty if the overlaps show too little tissue, or give a field that no microscope has.
  std::optional<ShadingFields> solve() const;

 private:
  /// One small square of tissue or glass, as two frames saw it.
  struct Sighting {
    StagePoint first_place, second_place;  // from the frame's centre, in half diagonals
    double first_mean, second_mean;
    double log_gain, gain_weight;  // of the first over the second
  };

  StagePoint place(double x_px, double y_px) const;

  int width_, height_;
  std::vector<Sighting> sightings_;
  double darkest_ = INFINITY;
};

}  // namespace scanstain
