#include "model/train/stain_sampler.h"

#include "common/error.h"
#include "common/resample.h"
#include "model/train/augmentation.h"

namespace scanstain {
namespace {

constexpr int kPlacePx = 64;
constexpr double kNucleusLevel = 0.15;
constexpr double kGlassWeight = 0.004;  // so that the network also learns to leave glass black

}  // namespace

StainSampler::StainSampler(std::vector<const StainedImage*> images) : images_(std::move(images)) {
  double total = 0;
  bool has_nuclei = false;
  for (size_t i = 0; i < images_.size(); ++i) {
    const Image16& nuclear = images_[i]->planes[0];
    for_each_pixel(nuclear.rect.tiles(kPlacePx), [&](int column, int row) {
      const Rect place = nuclear.rect.tile(column, row, kPlacePx);
      double bright = 0;
      for_each_pixel(place, [&](int x, int y) {
        bright += images_[i]->ranges[0].normalise(nuclear.at(x, y)) > kNucleusLevel ? 1 : 0;
      });
      has_nuclei |= bright > 0;
      total += bright / (kPlacePx * kPlacePx) + kGlassWeight;
      places_.push_back({static_cast<int>(i), place.x, place.y, total});
    });
  }
  if (!has_nuclei) throw Error("the training images show no nuclei");
}

void StainSampler::operator()(Random& random, int side_px, std::span<float> input, std::span<float> target) const {
  const double drawn = random.uniform(0, 1) * places_.back().cumulative_weight;
  const Place& place = *std::partition_point(places_.begin(), places_.end() - 1,
                                             [&](const Place& other) { return other.cumulative_weight <= drawn; });
  const StainedImage& image = *images_[place.image];
  const double step = random.chance(0.25F) ? random.log_uniform(0.92F, 1.08F) : 1;
  const int centre_x = place.x + random.below(kPlacePx), centre_y = place.y + random.below(kPlacePx);
  const Rect crop{round_int(centre_x / step) - side_px / 2, round_int(centre_y / step) - side_px / 2, side_px, side_px};
  const int orientation = random.below(8);
  const auto draw = [&](int channel) {
    ImageF plane = resample(image.planes[channel].cropped<float>(resample_footprint(crop, step)), crop, step);
    const IntensityRange range = image.ranges[channel];
    for (float& value : plane.pixels) value = static_cast<float>(std::max(0.0, range.normalise(value)));
    return reoriented(plane, orientation);
  };

  ImageF nuclear = draw(0);
  if (random.chance(0.15F)) soften(nuclear, random.uniform(0, 0.6F));
  // A scan's statistics are estimates, and rounded. Over a wide range of them the model should answer alike.
  Exposure exposure{.gain = random.chance(0.5F) ? image.gain_alone : 1};
  exposure.gain *= random.log_uniform(0.6F, 1.65F);
  exposure.offset = random.uniform(-0.03F, 0.04F);
  if (random.chance(0.25F)) exposure.noise = random.uniform(0, 0.02F);
  write_input(nuclear, exposure, random, input);
  for (size_t stain = 0; stain < 2; ++stain) {
    const ImageF plane = draw(static_cast<int>(1 + stain));
    for (size_t i = 0; i < plane.pixels.size(); ++i) target[2 * i + stain] = std::min(1.F, plane.pixels[i]);
  }
}

}  // namespace scanstain
