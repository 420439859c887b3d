#pragma once

#include "common/image.h"
#include "model/train/sampler.h"

namespace scanstain {

/// Where in an image crops may have their centres, and how often.
struct Place {
  int image;
  Rect centres;
  float weight;
  /// How much brighter the nuclei would be if the image were normalised alone, not with the rest of its slide.
  float gain_alone = 1;
};

/// Draws crops with flips, turns, scale, gain, and what a camera adds.
class StainSampler {
 public:
  /// Gives the nuclear (0), CD3 (1) or CD8 (2) channel, from 0 for black; white is 1, and brighter values are kept.
  using Reader = std::function<ImageF(int image, int channel, const Rect& rect)>;

  /// Throws if there is no place.
  StainSampler(std::vector<Place> places, Reader read);
  void operator()(Random& random, int side_px, std::span<float> input, std::span<float> target) const;

 private:
  std::vector<Place> places_;
  std::vector<double> cumulative_weights_;
  Reader read_;
};

}  // namespace scanstain
