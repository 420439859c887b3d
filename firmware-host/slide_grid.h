#pragma once

#include "common/image.h"

namespace scanstain {

/// A slide's full-size pixel grid.
struct SlideGrid {
  Rect bounds;
  double pixel_size_um;

  /// Width and height in pixels of another size; not whole numbers.
  std::pair<double, double> extent_at(double other_um) const {
    return {bounds.width * pixel_size_um / other_um, bounds.height * pixel_size_um / other_um};
  }
  Rect bounds_at(double other_um) const { return bounds.scaled(pixel_size_um / other_um); }
};

}  // namespace scanstain
