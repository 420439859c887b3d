#include "model/train/stain_sampler.h"

#include <numeric>

#include "common/error.h"
#include "common/resample.h"
#include "model/train/augmentation.h"

namespace scanstain {

StainSampler::StainSampler(std::vector<Place> places, Reader read)
    : places_(std::move(places)), read_(std::move(read)) {
  if (places_.empty()) throw Error("the training images show no nuclei");
  for (const Place& place : places_) cumulative_weights_.push_back(place.weight);
  std::partial_sum(cumulative_weights_.begin(), cumulative_weights_.end(), cumulative_weights_.begin());
}

void StainSampler::operator()(Random& random, int side_px, std::span<float> input, std::span<float> target) const {
  // One draw has 24 bits, which is too few for a set of whole slides.
  const double drawn =
      (random.below(1 << 24) + static_cast<double>(random.uniform(0, 1))) / (1 << 24) * cumulative_weights_.back();
  const Place& place = places_[std::upper_bound(cumulative_weights_.begin(), cumulative_weights_.end() - 1, drawn) -
                               cumulative_weights_.begin()];
  const double step = random.chance(0.25F) ? random.log_uniform(0.92F, 1.08F) : 1;
  const int centre_x = place.centres.x + random.below(place.centres.width);
  const int centre_y = place.centres.y + random.below(place.centres.height);
  const Rect crop{round_int(centre_x / step) - side_px / 2, round_int(centre_y / step) - side_px / 2, side_px, side_px};
  const int orientation = random.below(8);
  const auto draw = [&](int channel) {
    return reoriented(resample(read_(place.image, channel, resample_footprint(crop, step)), crop, step), orientation);
  };

  ImageF nuclear = draw(0);
  if (random.chance(0.15F)) photograph(nuclear, random);
  // A scan's statistics are estimates, and rounded. Over a wide range of them the model should answer alike.
  Exposure exposure{.gain = random.chance(0.5F) ? place.gain_alone : 1};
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
