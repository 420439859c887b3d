#pragma once

#include <span>

#include "common/image.h"

namespace scanstain {

/// One of a square's eight flips and quarter turns. The square's centre stays where it is.
template <class Pixel>
Image<Pixel> reoriented(const Image<Pixel>& square, int orientation) {
  const Rect& rect = square.rect;
  Image<Pixel> result(rect);
  for_each_pixel({0, 0, rect.width, rect.height}, [&](int x, int y) {
    int from_x = (orientation & 1) != 0 ? rect.width - 1 - x : x;
    int from_y = (orientation & 2) != 0 ? rect.height - 1 - y : y;
    if ((orientation & 4) != 0) std::swap(from_x, from_y);
    result.at(rect.x + x, rect.y + y) = square.at(rect.x + from_x, rect.y + from_y);
  });
  return result;
}

/// Mixes in each pixel's neighbours: an `amount` of 0 changes nothing and 1 is the kernel (1, 2, 1) / 4.
void soften(ImageF& image, float amount);

/// The image as a camera with pixels `factor` times as wide would give it, on the same grid.
ImageF coarsened(const ImageF& image, double factor);

/// Random values on [-1, 1] every `spacing_px`, interpolated.
ImageF smooth_noise(const Rect& rect, double spacing_px, Random& random);

/// Gives normalised intensities what a raw frame has and a picture for display lacks: softer optics, tissue that glows,
/// shading and shot noise.
void photograph(ImageF& image, Random& random);

struct Exposure {
  float gain = 1, offset = 0, noise = 0;
};

/// Turns normalised intensities into a network's input: expose, clip to [0, 1], and scale to [-1, 1].
void write_input(const ImageF& normalised, const Exposure& exposure, Random& random, std::span<float> input);

}  // namespace scanstain
