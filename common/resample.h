#pragma once

#include "common/image.h"

namespace scanstain {

/// The source pixels that `resample` reads for `target`. One target pixel is `step` source pixels wide.
Rect resample_footprint(const Rect& target, double step);

/// Averages by area when shrinking and interpolates linearly when enlarging. Both grids share the origin, so a pixel
/// does not depend on the rectangle that it is computed in. `source` must cover the footprint.
ImageF resample(const ImageF& source, const Rect& target, double step);

/// The rounded mean of each `factor` x `factor` square; squares cut by the image's edge use the pixels that they have.
/// The image's corner must be a multiple of `factor`.
Image16 bin(const Image16& source, int factor);

/// Rounds pixels x `scale` to the nearest whole number. The results must fit 16 bits.
Image16 quantise(const ImageF& source, float scale);

}  // namespace scanstain
