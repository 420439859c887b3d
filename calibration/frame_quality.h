#pragma once

#include <functional>

#include "common/image.h"

namespace scanstain {

struct FrameQuality {
  bool has_structure = false;  ///< Glass has none, and no focus to judge.
  bool is_blurred = false, is_saturated = false;
};

/// Judges a raw frame from a few dozen of its rows. `read` gives a part, counted from the frame's corner.
FrameQuality judge_frame(int width, int height, double pixel_size_um, const std::function<Image16(const Rect&)>& read);

}  // namespace scanstain
