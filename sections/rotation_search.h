#pragma once

#include "common/image.h"
#include "common/thread_pool.h"
#include "sections/point_index.h"

namespace scanstain {

/// An affine map of the plane. Without `flip` it turns and scales; with `flip` alone it also mirrors.
struct Affine {
  Spot turn = 1, flip = 0, shift = 0;

  Spot operator()(Spot point) const { return turn * point + flip * std::conj(point) + shift; }
  /// The same map between grids on which lengths are `factor` times as many pixels.
  Affine scaled(double factor) const { return {turn, flip, shift * factor}; }
  /// This map of what `first` gives.
  Affine after(const Affine& first) const {
    return {turn * first.turn + flip * std::conj(first.flip), turn * first.flip + flip * std::conj(first.turn),
            (*this)(first.shift)};
  }
  Affine inverse() const {
    const double determinant = std::norm(turn) - std::norm(flip);
    const Affine linear{std::conj(turn) / determinant, -flip / determinant};
    return linear.after({1, 0, -shift});
  }
  /// By which the x axis turns.
  double degrees() const { return std::arg(turn + flip) * 180 / std::numbers::pi; }
  bool is_mirrored() const { return std::norm(flip) > std::norm(turn); }
};

/// For each pixel of `rect`, the image at `to_image` of its centre, or 0 outside.
ImageF warped(const ImageF& image, const Affine& to_image, const Rect& rect);

constexpr int kSearchSidePx = 104;

/// The `count` rigid maps from a to b, at distinct angles, under which they correlate most; the best first. Both have a
/// mean near 0, and no side above kSearchSidePx.
std::vector<Affine> search_rotations(const ImageF& a, const ImageF& b, bool is_mirrored, size_t count,
                                     ThreadPool& pool);

}  // namespace scanstain
