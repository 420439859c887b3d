#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/numeric.h"

namespace scanstain {

/// Pixels [x, x + width) by [y, y + height). Pixel (0, 0) covers the unit square, so its centre is (0.5, 0.5).
struct Rect {
  int x = 0, y = 0, width = 0, height = 0;

  int right() const { return x + width; }
  int bottom() const { return y + height; }
  bool empty() const { return width <= 0 || height <= 0; }
  size_t area() const { return empty() ? 0 : static_cast<size_t>(width) * height; }
  bool contains(int px, int py) const { return px >= x && px < right() && py >= y && py < bottom(); }
  bool contains(const Rect& other) const { return intersection(other) == other; }
  Rect moved(int right_by, int down_by) const { return {x + right_by, y + down_by, width, height}; }
  Rect grown(int margin) const { return {x - margin, y - margin, width + 2 * margin, height + 2 * margin}; }
  Rect intersection(const Rect& other) const {
    const int left = std::max(x, other.x), top = std::max(y, other.y);
    return {left, top, std::max(0, std::min(right(), other.right()) - left),
            std::max(0, std::min(bottom(), other.bottom()) - top)};
  }
  /// The smallest rectangle that holds both.
  Rect joined(const Rect& other) const {
    if (empty()) return other;
    const int left = std::min(x, other.x), top = std::min(y, other.y);
    return {left, top, std::max(right(), other.right()) - left, std::max(bottom(), other.bottom()) - top};
  }
  /// The pixels that this rectangle touches on a grid where lengths are `factor` times as many pixels.
  Rect scaled(double factor) const {
    const int left = floor_int(x * factor), top = floor_int(y * factor);
    return {left, top, ceil_int(right() * factor) - left, ceil_int(bottom() * factor) - top};
  }
  /// Columns and rows of the tiles that this rectangle touches, on a grid that starts at the origin.
  Rect tiles(int tile_width, int tile_height) const {
    if (empty()) return {};
    const int left = floor_div(x, tile_width), top = floor_div(y, tile_height);
    return {left, top, ceil_div(right(), tile_width) - left, ceil_div(bottom(), tile_height) - top};
  }
  Rect tiles(int side) const { return tiles(side, side); }
  /// The parts of this rectangle that those tiles hold, numbered in raster order.
  int tile_count(int side) const { return static_cast<int>(tiles(side).area()); }
  Rect tile(int index, int side) const {
    const Rect grid = tiles(side);
    return tile(grid.x + index % grid.width, grid.y + index / grid.width, side);
  }
  Rect tile(int column, int row, int side) const { return intersection({column * side, row * side, side, side}); }
  bool operator==(const Rect&) const = default;
};

/// Calls `visit(x, y)` in raster order.
template <class Visit>
void for_each_pixel(const Rect& rect, Visit&& visit) {
  for (int y = rect.y; y < rect.bottom(); ++y)
    for (int x = rect.x; x < rect.right(); ++x) visit(x, y);
}

/// One channel of a part of a slide. It is addressed in the slide's coordinates, not from its own corner.
template <class Pixel>
struct Image {
  Rect rect;
  std::vector<Pixel> pixels;

  Image() = default;
  explicit Image(const Rect& where, Pixel value = {})  // NOLINT(performance-unnecessary-value-param): most are numbers
      : rect(where), pixels(where.area(), value) {}

  size_t index(int x, int y) const { return static_cast<size_t>(y - rect.y) * rect.width + (x - rect.x); }
  Pixel& at(int x, int y) { return pixels[index(x, y)]; }
  const Pixel& at(int x, int y) const { return pixels[index(x, y)]; }
  Pixel at_or(int x, int y, Pixel outside) const { return rect.contains(x, y) ? at(x, y) : outside; }

  /// Copies the pixels that both images cover.
  template <class Other>
  void paste(const Image<Other>& source) {
    const Rect shared = rect.intersection(source.rect);
    if (shared.empty()) return;
    for (int y = shared.y; y < shared.bottom(); ++y)
      std::copy_n(&source.at(shared.x, y), shared.width, &at(shared.x, y));
  }
  template <class Result = Pixel>
  Image<Result> cropped(const Rect& where, Result outside = {}) const {
    Image<Result> result(where, outside);
    result.paste(*this);
    return result;
  }
};

using Image16 = Image<uint16_t>;
using ImageF = Image<float>;

}  // namespace scanstain
