#include "model/train/adam.h"

#include <cmath>

namespace scanstain {

void Adam::step(Arrays& weights, const Arrays& gradients, float learning_rate) {
  const auto [beta1, beta2, epsilon, weight_decay] = settings_;
  ++steps_;
  const auto rate = static_cast<float>(learning_rate / (1 - std::pow(beta1, steps_)));
  const auto second_correction = static_cast<float>(1 / (1 - std::pow(beta2, steps_)));
  for (const auto& [name, gradient] : gradients) {
    std::vector<float>& values = weights.at(name).values;
    auto& [first, second] = moments_[name];
    first.resize(values.size());
    second.resize(values.size());
    const float kept = name.ends_with("conv.weight") ? 1 - learning_rate * weight_decay : 1;
    for (size_t i = 0; i < values.size(); ++i) {
      const float slope = gradient.values[i];
      first[i] = beta1 * first[i] + (1 - beta1) * slope;
      second[i] = beta2 * second[i] + (1 - beta2) * slope * slope;
      values[i] = kept * values[i] - rate * first[i] / (std::sqrt(second[i] * second_correction) + epsilon);
    }
  }
}

}  // namespace scanstain
