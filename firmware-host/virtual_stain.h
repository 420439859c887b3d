#pragma once

#include "firmware-host/normalised_image.h"

namespace scanstain {

enum Stain : int { kCd3, kCd8 };

/// Virtual CD3 and CD8 for a whole slide, kept on disk at the model's pixel size. They run from 0 to 255.
class VirtualStain {
 public:
  static constexpr float kWhite = 255;

  VirtualStain(const NormalisedImage& nuclear, NetworkRunner& runner, const Path& scratch_folder);

  /// Runs windows whose pixels are in. Returns whether it found any.
  bool advance(ThreadPool& pool, Progress& progress, Quota quota = {});
  /// Follows the working image's `trim`.
  void trim();
  double pixel_size_um() const { return pixel_size_um_; }

  /// These take `rect` on a grid of `pixel_size_um`. The other two need it to be known.
  bool is_known(const Rect& rect, double pixel_size_um) const;
  bool is_black(Stain stain, const Rect& rect, double pixel_size_um) const;
  ImageF sample(Stain stain, const Rect& rect, double pixel_size_um) const;

  /// The stain's mean within `radius_um` of each of some nearby points, which are given in micrometres.
  std::vector<double> disc_means(Stain stain, const std::vector<std::pair<double, double>>& points_um,
                                 double radius_um) const;

 private:
  Rect kept(const Rect& core) const { return core.grown(kept_margin_px_).intersection(bounds_); }
  void keep(const Rect& core, std::span<const float> output);
  ImageF stored_levels(Stain stain, const Rect& rect) const;

  NormalisedImage nuclear_;
  NetworkRunner& runner_;
  double pixel_size_um_;
  int kept_margin_px_;  // of a window, where it is blended with its neighbours
  Rect bounds_;
  CoreGrid grid_;
  Backlog not_run_;
  std::array<ScratchPlane, 2> planes_;
};

}  // namespace scanstain
