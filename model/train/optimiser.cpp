#include "model/train/optimiser.h"

#include <cmath>

#include "model/train/orthogonalise.h"

namespace scanstain {
namespace {

/// Scaled to the size of Adam's steps, so that one learning rate serves both.
std::vector<float> muon_direction(const Array& gradient, std::vector<float>& momentum) {
  constexpr float kMomentum = 0.95F, kAdamStepRms = 0.2F;
  std::vector<float> ahead(gradient.values.size());
  momentum.resize(ahead.size());
  for (size_t i = 0; i < ahead.size(); ++i) {
    momentum[i] = kMomentum * momentum[i] + gradient.values[i];
    ahead[i] = kMomentum * momentum[i] + gradient.values[i];
  }
  const int rows = gradient.dimensions[0];
  std::vector<float> direction = orthogonalised(ahead, rows);
  const float scale = kAdamStepRms * std::sqrt(static_cast<float>(ahead.size()) / static_cast<float>(rows));
  for (float& value : direction) value *= scale;
  return direction;
}

}  // namespace

std::vector<float> Optimiser::adam_direction(const Array& gradient, Moments& moments) const {
  const float beta1 = settings_.beta1, beta2 = settings_.beta2;
  const auto first_correction = static_cast<float>(1 / (1 - std::pow(beta1, steps_)));
  const auto second_correction = static_cast<float>(1 / (1 - std::pow(beta2, steps_)));
  std::vector<float> direction(gradient.values.size());
  auto& [first, second] = moments;
  first.resize(direction.size());
  second.resize(direction.size());
  for (size_t i = 0; i < direction.size(); ++i) {
    const float slope = gradient.values[i];
    first[i] = beta1 * first[i] + (1 - beta1) * slope;
    second[i] = beta2 * second[i] + (1 - beta2) * slope * slope;
    direction[i] = first[i] * first_correction / (std::sqrt(second[i] * second_correction) + settings_.epsilon);
  }
  return direction;
}

void Optimiser::step(Arrays& weights, const Arrays& gradients, float learning_rate) {
  ++steps_;
  for (const auto& [name, gradient] : gradients) {
    constexpr int kFewestInnerChannels = 16;
    const bool is_filter = name.ends_with("conv.weight");
    const bool is_inner =
        is_filter && std::min(gradient.dimensions.at(0), gradient.dimensions.at(1)) >= kFewestInnerChannels;
    const std::vector<float> direction = settings_.muon && is_inner ? muon_direction(gradient, moments_[name].first)
                                                                    : adam_direction(gradient, moments_[name]);
    const float kept = is_filter ? 1 - learning_rate * settings_.weight_decay : 1;
    std::vector<float>& values = weights.at(name).values;
    for (size_t i = 0; i < values.size(); ++i) values[i] = kept * values[i] - learning_rate * direction[i];
  }
}

}  // namespace scanstain
