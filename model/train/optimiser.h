#pragma once

#include "model/network.h"

namespace scanstain {

/// Adam, with decoupled weight decay on the convolutions' weights.
class Optimiser {
 public:
  struct Settings {
    float beta1 = 0.9F, beta2 = 0.99F, epsilon = 1e-8F, weight_decay = 0;
    /// The inner convolutions step along their orthogonalised momentum instead, which learns more in a short run.
    bool muon = false;
  };

  explicit Optimiser(const Settings& settings) : settings_(settings) {}
  void step(Arrays& weights, const Arrays& gradients, float learning_rate);

 private:
  struct Moments {
    std::vector<float> first, second;
  };
  std::vector<float> adam_direction(const Array& gradient, Moments& moments) const;

  Settings settings_;
  std::map<std::string, Moments> moments_;
  int steps_ = 0;
};

}  // namespace scanstain
