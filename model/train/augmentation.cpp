#include "model/train/augmentation.h"

#include "common/resample.h"

namespace scanstain {

void soften(ImageF& image, float amount) {
  const Rect inner = image.rect.grown(-1);
  for (const auto& step : {std::pair(1, 0), std::pair(0, 1)}) {
    const ImageF before = image;
    for_each_pixel(inner, [&](int x, int y) {
      const float neighbours = before.at(x - step.first, y - step.second) + before.at(x + step.first, y + step.second);
      image.at(x, y) += amount * (neighbours / 4 - before.at(x, y) / 2);
    });
  }
}

ImageF coarsened(const ImageF& image, double factor) {
  const Rect coarse = resample_footprint(image.rect, 1 / factor);
  return resample(resample(image.cropped(resample_footprint(coarse, factor)), coarse, factor), image.rect, 1 / factor);
}

void write_input(const ImageF& normalised, const Exposure& exposure, Random& random, std::span<float> input) {
  for (size_t i = 0; i < input.size(); ++i) {
    const float noise = exposure.noise > 0 ? exposure.noise * random.bell() : 0;
    input[i] = 2 * std::clamp(normalised.pixels[i] * exposure.gain + exposure.offset + noise, 0.F, 1.F) - 1;
  }
}

}  // namespace scanstain
