#include "calibration/stage_geometry.h"

#include "common/error.h"

namespace scanstain {

StagePoint Orientation::to_image(StagePoint stage) const {
  if (swap_axes) std::swap(stage.x, stage.y);
  return {flip_x ? -stage.x : stage.x, flip_y ? -stage.y : stage.y};
}

StagePoint Orientation::to_stage(StagePoint image) const {
  const StagePoint unflipped = Orientation{false, flip_x, flip_y}.to_image(image);
  return Orientation{swap_axes}.to_image(unflipped);
}

std::vector<Orientation> all_orientations() {
  std::vector<Orientation> all(8);
  for (int bits = 0; bits < 8; ++bits) all[bits] = {(bits & 4) != 0, (bits & 1) != 0, (bits & 2) != 0};
  return all;
}

std::string orientation_name(Orientation orientation) {
  const std::string flips = text(orientation.flip_x ? "x" : "", orientation.flip_y ? "y" : "");
  if (flips.empty()) return orientation.swap_axes ? "swap" : "plain";
  return (orientation.swap_axes ? "swap-flip-" : "flip-") + flips;
}

Orientation named_orientation(const std::string& name) {
  std::string names;
  for (const Orientation orientation : all_orientations()) {
    if (orientation_name(orientation) == name) return orientation;
    names += ' ' + orientation_name(orientation);
  }
  throw Error("'", name, "' is not a stage orientation; they are:", names);
}

Rect FramePosition::placed(Orientation orientation, double pixel_size_um) const {
  constexpr double kTieBreakPx = 1e-4;  // so that frames a whole number of pixels apart round alike
  const StagePoint centre = orientation.to_image(centre_um);
  return {round_int(centre.x / pixel_size_um - width / 2.0 + kTieBreakPx),
          round_int(centre.y / pixel_size_um - height / 2.0 + kTieBreakPx), width, height};
}

Image16 PlacedFrame::read(const FrameReader& reader, const Rect& part) const {
  Image16 image = reader(index, part.moved(-rect.x, -rect.y));
  image.rect = part;
  return image;
}

bool PlacedFrame::is_retake_of(const PlacedFrame& other) const {
  return index > other.index && 20 * rect.intersection(other.rect).area() >= 19 * other.rect.area();
}

void FrameLayout::add(const PlacedFrame& frame) {
  for_each_pixel(frame.rect.tiles(kBucketPx), [&](int column, int row) { buckets_[{column, row}].push_back(frame); });
}

void FrameLayout::remove(const PlacedFrame& frame) {
  for_each_pixel(frame.rect.tiles(kBucketPx), [&](int column, int row) {
    std::erase_if(buckets_[{column, row}], [&](const PlacedFrame& other) { return other.index == frame.index; });
  });
}

std::vector<PlacedFrame> FrameLayout::touching(const Rect& rect) const {
  std::vector<PlacedFrame> found;
  for_each_pixel(rect.tiles(kBucketPx), [&](int column, int row) {
    const auto bucket = buckets_.find({column, row});
    if (bucket == buckets_.end()) return;
    for (const PlacedFrame& frame : bucket->second) {
      const Rect shared = frame.rect.intersection(rect);
      if (!shared.empty() && floor_div(shared.x, kBucketPx) == column && floor_div(shared.y, kBucketPx) == row)
        found.push_back(frame);
    }
  });
  std::sort(found.begin(), found.end(), [](const PlacedFrame& a, const PlacedFrame& b) { return a.index < b.index; });
  return found;
}

}  // namespace scanstain
