#pragma once

#include "common/image.h"

namespace scanstain {

/// Where the target grid's origin lies, in source pixels.
struct Shift {
  double x = 0, y = 0;
};

/// The source pixels that `resample` reads for `target`. One target pixel is `step` source pixels wide.
Rect resample_footprint(const Rect& target, double step, Shift shift = {});

/// Averages by area when shrinking and interpolates linearly when enlarging. A pixel does not depend on the
/// rectangle that it is computed in. `source` must cover the footprint.
ImageF resample(const ImageF& source, const Rect& target, double step, Shift shift = {});

/// Interpolates `value(x, y)`, which is known at whole coordinates.
template <class Value>
auto bilinear(double x, double y, const Value& value) {
  const int left = floor_int(x), top = floor_int(y);
  const auto across = static_cast<float>(x - left), down = static_cast<float>(y - top);
  const auto along = [&](int row) { return (1 - across) * value(left, row) + across * value(left + 1, row); };
  return (1 - down) * along(top) + down * along(top + 1);
}
/// With 0 outside the image.
inline float bilinear(const ImageF& image, double x, double y) {
  return bilinear(x, y, [&](int px, int py) { return image.at_or(px, py, 0); });
}

/// The rounded mean of each `factor` x `factor` square; squares cut by the image's edge use the pixels that they have.
/// The image's corner must be a multiple of `factor`.
Image16 bin(const Image16& source, int factor);

/// The mean of `image` within `radius_px` of (x, y), or its nearest pixel if the disc has none. The disc's edge is a
/// pixel wide, so the mean moves smoothly with the centre.
double disc_mean(const ImageF& image, double x, double y, double radius_px);

/// Rounds pixels x `scale` to the nearest whole number. The results must fit 16 bits.
Image16 quantise(const ImageF& source, float scale);

}  // namespace scanstain
