#pragma once

#include "io/pixels.h"

namespace scanstain {

/// A part of a plane that is decoded as a whole: a tile, some strips or a subblock.
struct Piece {
  int64_t index;
  Rect rect;  ///< Within the plane.
};

/// One stored image, with one or more samples a pixel. Where it has no piece it is 0. Any thread may call it.
class Plane {
 public:
  virtual ~Plane() = default;
  /// Those that touch `region`; later ones lie on top. By default they form a grid, numbered in raster order.
  virtual std::vector<Piece> pieces(const Rect& region) const;
  /// With all samples or, where they are stored apart, only `sample`. The result's rectangle may differ a little.
  virtual Pixels decode(const Piece& piece, int sample) const = 0;

  Rect bounds;
  PixelFormat format;
  bool has_samples_apart = false;
  int piece_width = 0, piece_height = 0;  ///< Of the largest.

 protected:
  /// Makes the pieces bands of whole rows, a multiple of `rows` high and a few megabytes large.
  void cut_into_bands(int rows);
};

/// Throws if an image is empty, or past the limits in slide.h.
Rect checked_bounds(double width, double height);

}  // namespace scanstain
