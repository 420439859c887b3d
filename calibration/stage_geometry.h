#pragma once

#include <functional>
#include <map>
#include <string>

#include "common/image.h"

namespace scanstain {

struct StagePoint {
  double x = 0, y = 0;
};

/// How the stage's axes lie in the camera's image. The axes are swapped first; the flips are then of the image's x
/// (to the right) and y (down).
struct Orientation {
  bool swap_axes = false, flip_x = false, flip_y = false;

  StagePoint to_image(StagePoint stage) const;
  StagePoint to_stage(StagePoint image) const;
  bool operator==(const Orientation&) const = default;
};

/// All eight, the plain one first.
std::vector<Orientation> all_orientations();
/// Such as "plain", "flip-y" or "swap-flip-xy".
std::string orientation_name(Orientation orientation);
Orientation named_orientation(const std::string& name);

/// Where the stage stood for a frame's centre.
struct FramePosition {
  int index;
  StagePoint centre_um;
  int width, height;

  /// In pixels from the stage's origin, along the image's axes.
  Rect placed(Orientation orientation, double pixel_size_um) const;
};

/// Gives a part of a frame. Both rectangles count from the frame's own corner. Threads may call it at once.
using FrameReader = std::function<Image16(int index, const Rect& part)>;

struct PlacedFrame {
  int index;
  Rect rect;

  /// Reads `part`, which counts from where `rect` does.
  Image16 read(const FrameReader& reader, const Rect& part) const;
  /// Whether this frame shows the field of an earlier one again.
  bool is_retake_of(const PlacedFrame& other) const;
};

/// Finds frames by where they lie.
class FrameLayout {
 public:
  void add(const PlacedFrame& frame);
  void remove(const PlacedFrame& frame);
  /// In the order of their indices.
  std::vector<PlacedFrame> touching(const Rect& rect) const;

 private:
  static constexpr int kBucketPx = 1024;
  std::map<std::pair<int, int>, std::vector<PlacedFrame>> buckets_;
};

}  // namespace scanstain
