#include "model/train/losses.h"

#include "model/star_convex.h"

namespace scanstain {
namespace {

float cross_entropy(float logit, float target, float weight, float& gradient) {
  const float small = std::exp(-std::abs(logit));
  gradient = weight * ((logit > 0 ? 1 : small) / (1 + small) - target);
  return weight * (std::max(logit, 0.F) - logit * target + std::log(1 + small));
}

}  // namespace

double intensity_loss(std::span<const float> output, std::span<const float> target, std::span<float> gradient) {
  const float weight = 1 / static_cast<float>(output.size());
  double loss = 0;
  for (size_t i = 0; i < output.size(); ++i) loss += cross_entropy(output[i], target[i], weight, gradient[i]);
  return loss;
}

double nucleus_loss(std::span<const float> output, std::span<const float> target, std::span<float> gradient) {
  constexpr float kRayWeight = 2.F / kRays;
  const float weight = kNucleusMapChannels / static_cast<float>(output.size());
  double loss = 0;
  for (size_t i = 0; i < output.size(); i += kNucleusMapChannels) {
    float pixel_loss = cross_entropy(output[i], target[i], weight, gradient[i]);
    const float ray_weight = weight * kRayWeight * target[i];
    for (size_t j = i + 1; j < i + kNucleusMapChannels; ++j) {
      pixel_loss += ray_weight * std::abs(output[j] - target[j]);
      gradient[j] = std::copysign(ray_weight, output[j] - target[j]);
    }
    loss += pixel_loss;
  }
  return loss;
}

}  // namespace scanstain
