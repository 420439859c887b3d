#pragma once

#include <array>
#include <functional>

#include "common/image.h"

namespace scanstain {

/// Squared differences between values 1, 2 and 4 steps apart. Noise adds the same at every lag, so it drops out of
/// their rises.
struct Roughness {
  static constexpr int kLongestLag = 4;
  std::array<double, 3> squares{};
  double samples = 0;

  /// Each of `count` values against those 1, 2 and 4 times `step` further on.
  void add(const float* values, int count, ptrdiff_t step);
  double fine() const { return squares[1] - squares[0]; }
  double coarse() const { return squares[2] - squares[1]; }
  /// 0.25 in a smooth image, and about 0.5 or more where nuclei have edges.
  double sharpness() const { return fine() / coarse(); }
};

constexpr double kMostSaturatedShare = 0.03;

/// The share of the pixels that it is shown which are at a camera's full scale.
class SaturationTally {
 public:
  void add(const Image16& pixels);
  double share() const;

 private:
  uint16_t brightest_ = 0;
  double at_brightest_ = 0, pixels_ = 0;
};

struct FrameQuality {
  bool has_structure = false;  ///< Glass has none, and no focus to judge.
  bool is_blurred = false, is_saturated = false;
};

/// Judges a raw frame from a few dozen of its rows. `read` gives a part, counted from the frame's corner.
FrameQuality judge_frame(int width, int height, double pixel_size_um, const std::function<Image16(const Rect&)>& read);

}  // namespace scanstain
