#pragma once

#include "firmware-host/network_runner.h"
#include "firmware-host/normalised_image.h"

namespace scanstain {

enum Stain : int { kCd3, kCd8 };

/// Virtual CD3 and CD8 for a whole slide, kept on disk at the model's pixel size. They run from 0 to 255.
class VirtualStain {
 public:
  static constexpr float kWhite = 255;

  VirtualStain(const NormalisedImage& nuclear, NetworkRunner& runner, const Path& scratch_folder, ThreadPool& pool,
               Progress& progress);

  /// Both take `rect` on a grid of `pixel_size_um`.
  bool is_black(Stain stain, const Rect& rect, double pixel_size_um) const;
  ImageF sample(Stain stain, const Rect& rect, double pixel_size_um) const;

  /// The stain's mean within `radius_um` of each of some nearby points, which are given in micrometres.
  std::vector<double> disc_means(Stain stain, const std::vector<std::pair<double, double>>& points_um,
                                 double radius_um) const;

 private:
  ImageF stored_levels(Stain stain, const Rect& rect) const;

  double pixel_size_um_;
  Rect bounds_;
  Shift shift_;  // of the stored grid from the slide's origin, in its own pixels
  std::array<ScratchPlane, 2> planes_;
};

}  // namespace scanstain
