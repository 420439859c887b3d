#pragma once

#include "common/image.h"

namespace scanstain {

/// A camera's dark field, in grey levels, and the optics' flat field, at most 1. Both are sampled on one grid whose
/// outermost points lie on the frame's edges.
struct ShadingFields {
  int frame_width = 0, frame_height = 0;
  ImageF dark, flat;

  /// The share of the light that the dimmest part lacks.
  double unevenness() const;
};

/// Corrects frames of one size to (raw - dark) / flat + the mean of dark. Keeping that pedestal keeps the noise on
/// glass from being clipped.
class ShadingCorrection {
 public:
  explicit ShadingCorrection(const ShadingFields& fields);

  bool suits(int width, int height) const { return width == gains_.rect.width && height == frame_height_; }
  /// `part.rect` counts from the frame's corner. Results are clipped at `brightest`.
  void apply(Image16& part, uint16_t brightest) const;

 private:
  int frame_height_;
  ImageF gains_, offsets_;  // each row of the grid, for every column of the frame
};

}  // namespace scanstain
