#include "model/train/glomerulus_sampler.h"

#include <bit>
#include <complex>

#include "common/error.h"
#include "common/resample.h"
#include "model/train/augmentation.h"

namespace scanstain {
namespace {

using Position = std::complex<float>;
using Planes = std::array<ImageF, 4>;
using Quad = float __attribute__((vector_size(16)));
using ByteQuad = uint8_t __attribute__((vector_size(4)));
constexpr float kHalf = 0.5F;  // the chance of each of the paper's augmentations

/// Shift, rotation, magnification, flips and elastic deformation.
Planes draw_geometry(const OutlinedPicture& picture, std::pair<int, int> place, int side_px, Random& random) {
  // The paper shifts by up to 205 of 508 pixels. Its elastic field, with sigma 10 and alpha 100, has a deviation of
  // 1.6 pixels, which interpolated noise of this size and spacing has too.
  constexpr float kShiftShare = 205.F / 508, kElasticPx = 4.2F, kElasticSpacingPx = 25;
  const float reach = random.chance(kHalf) ? kShiftShare * static_cast<float>(side_px) : 8;
  const float x_shift = std::round(random.uniform(-reach, reach)), y_shift = std::round(random.uniform(-reach, reach));
  const Position centre(static_cast<float>(place.first) + x_shift, static_cast<float>(place.second) + y_shift);
  const float magnification = random.chance(kHalf) ? random.uniform(0.8F, 1.2F) : 1;
  const float quarters = static_cast<float>(random.below(4)), angle = random.chance(kHalf) ? random.uniform(0, kPi) : 0;
  const Position right = std::polar(1 / magnification, quarters * kPi / 2 + angle);
  const Position below = right * Position(0, random.chance(kHalf) ? 1 : -1);
  const Rect crop{-side_px / 2, -side_px / 2, side_px, side_px};
  const float elastic_px = random.chance(kHalf) ? kElasticPx : 0;
  const ImageF across = smooth_noise(crop, kElasticSpacingPx, random),
               down = smooth_noise(crop, kElasticSpacingPx, random);
  Planes planes;
  planes.fill(ImageF(crop));
  for_each_pixel(crop, [&](int x, int y) {
    const Position from = centre + right * (static_cast<float>(x) + elastic_px * across.at(x, y)) +
                          below * (static_cast<float>(y) + elastic_px * down.at(x, y));
    const Quad values = bilinear(from.real(), from.imag(), [&](int px, int py) {
      const std::array<uint8_t, 4> pixel = picture.pixels.at_or(px, py, {235, 235, 235, 0});
      return __builtin_convertvector(std::bit_cast<ByteQuad>(pixel), Quad);
    });
    for (size_t i = 0; i < planes.size(); ++i) planes[i].at(x, y) = values[i] * (1.F / UINT8_MAX);
  });
  return planes;
}

/// Mixes and scales the three optical densities, as another stain, lab or scanner would.
void restain(Planes& planes, Random& random) {
  const float strength = random.log_uniform(0.35F, 1.5F), glass = random.uniform(0.85F, 1.05F);
  const float mixing = random.uniform(0, 1) * random.uniform(0, 1);
  std::array<std::array<float, 3>, 3> matrix{};
  const bool is_counterstain = random.chance(0.3F);  // haematoxylin alone, which absorbs most of the red
  const float from_green = random.uniform(0, 0.3F);
  for (size_t row = 0; row < 3; ++row) {
    const float gain = strength * random.log_uniform(0.75F, 1.33F);
    for (size_t column = 0; column < 3; ++column)
      matrix[row][column] = gain * std::lerp(row == column ? 1.F : 0.F, random.uniform(0, 0.67F), mixing);
    const float absorbed = gain * (row == 2 ? 0.45F : 0.9F);
    if (is_counterstain) matrix[row] = {absorbed * (1 - from_green), absorbed * from_green, 0};
  }
  constexpr float kUsualGlass = 0.9F, kDarkest = 0.02F;
  for (size_t i = 0; i < planes[0].pixels.size(); ++i) {
    std::array<float, 3> logs{};
    for (size_t colour = 0; colour < 3; ++colour)
      logs[colour] = std::log(std::max(planes[colour].pixels[i], kDarkest) / kUsualGlass);
    for (size_t colour = 0; colour < 3; ++colour)
      planes[colour].pixels[i] =
          glass * exponential(matrix[colour][0] * logs[0] + matrix[colour][1] * logs[1] + matrix[colour][2] * logs[2]);
  }
}

/// Scatters brown to red cells, in clusters, as immunohistochemistry shows them.
void add_chromogen(Planes& planes, Random& random) {
  const Rect& crop = planes[0].rect;
  const ImageF crowding = smooth_noise(crop, random.uniform(10, 60), random);
  const float radius = random.uniform(0.8F, 2.2F), strength = random.uniform(0.5F, 2.5F);
  for (int count = round_int(random.log_uniform(0.001F, 0.08F) * static_cast<float>(crop.area())); count > 0; --count) {
    const int x = crop.x + random.below(crop.width), y = crop.y + random.below(crop.height);
    if (crowding.at(x, y) < random.uniform(-0.5F, 0.5F)) continue;
    const float redness = random.uniform(0, 1), amount = strength * random.uniform(0.4F, 1);
    const std::array densities{0.25F, std::lerp(0.55F, 0.9F, redness), std::lerp(0.8F, 0.45F, redness)};
    for_each_pixel(Rect{x, y, 1, 1}.grown(floor_int(radius)).intersection(crop), [&](int px, int py) {
      const float cover = 1 - static_cast<float>((px - x) * (px - x) + (py - y) * (py - y)) / (radius * radius + 0.5F);
      for (size_t colour = 0; colour < 3; ++colour)
        planes[colour].at(px, py) *= exponential(-amount * std::max(0.F, cover) * densities[colour]);
    });
  }
}

}  // namespace

GlomerulusSampler::GlomerulusSampler(std::vector<OutlinedPicture> pictures) : pictures_(std::move(pictures)) {
  if (std::ranges::all_of(pictures_, [](const auto& picture) { return picture.structures.empty(); }))
    throw Error("no mask has a structure to train on");
}

void GlomerulusSampler::operator()(Random& random, int side_px, std::span<float> input, std::span<float> target) const {
  const OutlinedPicture& picture = pictures_[random.below(pictures_.size())];
  const auto& places = !picture.structures.empty() && random.chance(0.4F) ? picture.structures : picture.tissue;
  Planes planes = draw_geometry(picture, places[random.below(places.size())], side_px, random);
  std::copy(planes[3].pixels.begin(), planes[3].pixels.end(), target.begin());

  if (random.chance(0.6F)) restain(planes, random);
  if (random.chance(0.35F)) add_chromogen(planes, random);
  const float blur = random.chance(kHalf) ? random.uniform(0, 1) : 0;
  for (size_t colour = 0; colour < 3 && blur > 0; ++colour) soften(planes[colour], blur);
  const float noise = random.chance(kHalf) ? random.uniform(0, 0.01F) : 0;
  const auto factor = [&] { return random.chance(kHalf) ? random.uniform(0.9F, 1.1F) : 1; };
  const float brightness = factor(), saturation = factor(), contrast = factor();
  const auto grey = [&](size_t i) { return (planes[0].pixels[i] + planes[1].pixels[i] + planes[2].pixels[i]) / 3; };
  float mean = 0;
  for (size_t i = 0; i < target.size(); ++i) mean += grey(i) / static_cast<float>(target.size());
  for (size_t i = 0; i < target.size(); ++i) {
    for (size_t colour = 0; colour < 3; ++colour) {
      const float coloured = grey(i) + saturation * (planes[colour].pixels[i] - grey(i));
      const float value = brightness * (mean + contrast * (coloured - mean)) + noise * random.bell();
      input[3 * i + colour] = 2 * std::clamp(value, 0.F, 1.F) - 1;
    }
  }
}

}  // namespace scanstain
