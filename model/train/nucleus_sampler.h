#pragma once

#include <span>

#include "common/image.h"

namespace scanstain {

struct LabelledImage {
  ImageF normalised;  ///< 0 is the background and 1 is white; brighter values are kept.
  Image<int> labels;
};

/// The diameter of a disc with the median object's area; 0 if there are no objects.
double median_diameter_px(const Image<int>& labels);

/// Draws augmented crops at many scales. Labelled images are mostly sparse cultures while tissue is crowded, so some
/// crops are built by packing single nuclei together.
class NucleusSampler {
 public:
  /// `diameter_px` is the middle of the sizes to draw. Throws if no image has a label.
  NucleusSampler(std::vector<LabelledImage> images, double diameter_px, int stride);
  void operator()(Random& random, int side_px, std::span<float> input, std::span<float> target) const;

 private:
  struct Cutout {
    int image, label;
    float x, y, radius_px, reach_px, brightness;
  };

  void add_cutouts(int image);
  LabelledImage crop(Random& random, const Rect& canvas, float diameter_px) const;
  LabelledImage crowd(Random& random, const Rect& canvas, float diameter_px) const;

  std::vector<LabelledImage> images_;
  std::vector<double> diameters_px_;
  std::vector<std::vector<Cutout>> cutouts_;  // for each image that has whole nuclei
  float diameter_px_;
  int stride_;
};

}  // namespace scanstain
