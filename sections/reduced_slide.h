#pragma once

#include <deque>

#include "io/colour_slide.h"
#include "io/scratch_plane.h"

namespace scanstain {

/// A brightfield slide on a network's coarser grid. It is read once, and kept on disk.
class ReducedSlide {
 public:
  /// One of its pixels is `step` of the slide's wide.
  ReducedSlide(const ColourSlide& slide, double step, const Path& scratch_folder, ThreadPool& pool, Progress& progress);

  double step() const { return step_; }
  const Rect& slide_bounds() const { return slide_bounds_; }
  Rect bounds() const { return slide_bounds_.scaled(1 / step_); }
  /// Red, green and blue side by side, with 1 for white. It is white beyond the slide. Any thread may call it.
  std::vector<float> sample(const Rect& rect) const;

 private:
  Rect slide_bounds_;
  double step_;
  int binning_;
  float white_;
  std::deque<ScratchPlane> planes_;
};

/// The largest power of two, up to a sweep's block, that is no more than `step`.
int binning_for(double step);
/// Whether any of `sample`'s pixels is neither glass nor unscanned black.
bool shows_tissue(const std::vector<float>& colours);

}  // namespace scanstain
