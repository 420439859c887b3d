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
  for (Rect& view : views) view = {random.below(kShiftsPx), random.below(kShiftsPx), side_px, side_px};
  const formulas::TwinShift shift{views[1].x - views[0].x, views[1].y - views[0].y, random.below(8)};
  std::vector<float> shown(pixels);
  for (size_t twin = 0; twin < 2; ++twin) {
    ImageF view = input.cropped(views[twin]);
    Exposure exposure;
    if (twin == 1) exposure = {random.log_uniform(0.87F, 1.15F), random.uniform(-0.025F, 0.025F)};
    if (twin == 1 && random.chance(0.7F)) photograph(view, random);
    write_input(view, exposure, random, shown);
    for_each_pixel({0, 0, side_px, side_px}, [&](int x, int y) {
      const size_t to = twin * pixels + (twin == 1 ? shift : formulas::TwinShift{}).turned_pixel(x, y, side_px);
      inputs[to] = shown[y * side_px + x];
      for (size_t channel = 0; channel < channels; ++channel)
        targets[to * channels + channel] = target[input.index(view.rect.x + x, view.rect.y + y) * channels + channel];
    });
  }
  return shift;
}

}  // namespace scanstain
