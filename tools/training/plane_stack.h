#pragma once

#include "io/scratch_plane.h"

namespace scanstain {

/// Any number of 16-bit images in one scratch file. Any thread may add to them and read them.
class PlaneStack {
 public:
  explicit PlaneStack(const Path& scratch_folder) : stack_(scratch_folder) {}

  /// Adds a plane of zeros. `bounds` starts at the origin. Planes are numbered from 0.
  void push(const Rect& bounds) {
    planes_.push_back(bounds.moved(0, planes_.empty() ? 0 : round_up(planes_.back().bottom(), ScratchPlane::kTilePx)));
  }
  void add(size_t plane, const Image16& image) {
    Image16 inside = image.cropped(within(plane, image.rect));
    inside.rect.y += planes_[plane].y;
    stack_.add(inside);
  }
  /// Zeros outside the plane.
  template <class Pixel>
  Image<Pixel> read(size_t plane, const Rect& rect) const {
    Image16 inside = stack_.read(within(plane, rect).moved(0, planes_[plane].y));
    inside.rect.y -= planes_[plane].y;
    return inside.cropped<Pixel>(rect);
  }

 private:
  Rect within(size_t plane, const Rect& rect) const {
    return rect.intersection(planes_[plane].moved(0, -planes_[plane].y));
  }

  ScratchPlane stack_;
  std::vector<Rect> planes_;  // one below the other
};

}  // namespace scanstain
