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

ImageF smooth_noise(const Rect& rect, double spacing_px, Random& random) {
  ImageF coarse(resample_footprint(rect, 1 / spacing_px));
  for (float& value : coarse.pixels) value = random.uniform(-1, 1);
  return resample(coarse, rect, 1 / spacing_px);
}

void photograph(ImageF& image, Random& random) {
  if (random.chance(0.7F)) soften(image, random.uniform(0, 0.7F));
  const ImageF around = coarsened(image, random.uniform(6, 24));
  const ImageF shading = smooth_noise(image.rect, 2.0 * image.rect.width, random);
  const float glow = random.uniform(0, 0.07F), fullest = random.log_uniform(0.04F, 0.3F);
  const float background = glow * random.uniform(0, 1);  // the share of it that the slide's statistics take away
  const float noise = random.chance(0.7F) ? random.uniform(0, 0.025F) : 0;
  for (size_t i = 0; i < image.pixels.size(); ++i) {
    const float light =
        (image.pixels[i] + glow * std::min(1.F, around.pixels[i] / fullest)) * (1 + 0.12F * shading.pixels[i]);
    image.pixels[i] = light - background + noise * std::sqrt(std::max(light, 0.F) + 0.05F) * random.bell();
  }
}

void write_input(const ImageF& normalised, const Exposure& exposure, Random& random, std::span<float> input) {
  for (size_t i = 0; i < input.size(); ++i) {
    const float noise = exposure.noise > 0 ? exposure.noise * random.bell() : 0;
    input[i] = 2 * std::clamp(normalised.pixels[i] * exposure.gain + exposure.offset + noise, 0.F, 1.F) - 1;
  }
}

}  // namespace scanstain
