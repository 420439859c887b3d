#pragma once

#include "model/network.h"

namespace scanstain {

/// Adam, with decoupled weight decay on the convolutions' weights.
class Adam {
 public:
  struct Settings {
    float beta1 = 0.9F, beta2 = 0.99F, epsilon = 1e-8F, weight_decay = 0;
  };

  explicit Adam(const Settings& settings) : settings_(settings) {}
  void step(Arrays& weights, const Arrays& gradients, float learning_rate);

 private:
  struct Moments {
    std::vector<float> first, second;
  };
  Settings settings_;
  std::map<std::string, Moments> moments_;
  int steps_ = 0;
};

}  // namespace scanstain
