#pragma once

#include <array>
#include <span>

#include "common/image.h"
#include "common/intensity_range.h"

namespace scanstain {

/// Nuclear, CD3 and CD8 at the model's pixel size, with the range that normalises each.
struct StainedImage {
  std::array<Image16, 3> planes;
  std::array<IntensityRange, 3> ranges;
  /// How much brighter the nuclei would be if this image were normalised alone, not with the rest of its slide.
  float gain_alone = 1;
};

/// Draws augmented crops, more often where there are more nuclei.
class StainSampler {
 public:
  /// The images must outlive the sampler. Throws if they hold no nuclei.
  explicit StainSampler(std::vector<const StainedImage*> images);
  void operator()(Random& random, int side_px, std::span<float> input, std::span<float> target) const;

 private:
  struct Place {
    int image, x, y;
    double cumulative_weight;
  };
  std::vector<const StainedImage*> images_;
  std::vector<Place> places_;
};

}  // namespace scanstain
