#include "model/train/twins.h"

#include <array>

#include "model/train/augmentation.h"

namespace scanstain {
namespace {

constexpr int kShiftsPx = 16;  // the compact U-Net's longest stride

}  // namespace

formulas::TwinShift draw_twins(const Sampler& sampler, Random& random, int side_px, std::span<float> inputs,
                               std::span<float> targets) {
  const size_t pixels = inputs.size() / 2, channels = targets.size() / inputs.size();
  const int whole_px = side_px + kShiftsPx;
  ImageF input({0, 0, whole_px, whole_px});
  std::vector<float> target(input.pixels.size() * channels);
  sampler(random, whole_px, input.pixels, target);
  for (float& value : input.pixels) value = (value + 1) / 2;

  std::array<Rect, 2> views;
  for (size_t twin = 0; twin < 2; ++twin) {
    const Rect& view = views[twin] = {random.below(kShiftsPx), random.below(kShiftsPx), side_px, side_px};
    const Exposure exposure =
        twin == 0 ? Exposure{} : Exposure{random.log_uniform(0.87F, 1.15F), random.uniform(-0.025F, 0.025F)};
    write_input(input.cropped(view), exposure, random, inputs.subspan(twin * pixels, pixels));
    float* to = &targets[twin * pixels * channels];
    for (int y = view.y; y < view.bottom(); ++y)
      to = std::copy_n(&target[(y * whole_px + view.x) * channels], side_px * channels, to);
  }
  return {views[1].x - views[0].x, views[1].y - views[0].y};
}

}  // namespace scanstain
