#pragma once

#include "firmware-host/network_runner.h"
#include "firmware-host/working_image.h"

namespace scanstain {

enum Stain : int { kCd3, kCd8 };

/// Virtual CD3 and CD8 for a whole slide, kept on disk at the model's pixel size. They run from 0 to 255.
class VirtualStain {
 public:
  static constexpr float kWhite = 255;

  VirtualStain(const NormalisedImage& nuclear, NetworkRunner& runner, const Path& scratch_folder, ThreadPool& pool,
               Progress& progress);

  double pixel_size_um() const { return pixel_size_um_; }
  const Rect& bounds() const { return bounds_; }

  /// Both take `rect` on a grid of `pixel_size_um`.
  bool is_black(Stain stain, const Rect& rect, double pixel_size_um) const;
  ImageF sample(Stain stain, const Rect& rect, double pixel_size_um) const;

 private:
  double pixel_size_um_;
  Rect bounds_;
  std::array<ScratchPlane, 2> planes_;
};

}  // namespace scanstain
