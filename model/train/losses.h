#pragma once

#include <span>

namespace scanstain {

/// Returns one image's loss, and writes its gradient with respect to `output`.
using Loss = double (*)(std::span<const float> output, std::span<const float> target, std::span<float> gradient);

/// Mean cross-entropy between logits and intensities on [0, 1]. Its optimum is the expected intensity, whereas the
/// absolute error's is the median, which for a sparse stain is black.
double intensity_loss(std::span<const float> output, std::span<const float> target, std::span<float> gradient);

/// For nucleus maps: cross-entropy on the probability, plus the rays' absolute error weighted by that probability.
double nucleus_loss(std::span<const float> output, std::span<const float> target, std::span<float> gradient);

}  // namespace scanstain
