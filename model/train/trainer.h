#pragma once

#include <functional>

#include "common/numeric.h"
#include "common/progress.h"
#include "model/network.h"
#include "model/train/losses.h"

namespace scanstain {

struct TrainingSettings {
  int steps = 10000, batch = 8, crop_px = 128, threads = 1;
  float learning_rate = 3e-3F, weight_decay = 0.05F;
  bool muon = true;
  float output_bias = 0;  ///< Where the last layer's biases start.
  float agreement = 0;    ///< Above 0, crops come as twins (twins.h), and this weighs their disagreement.
  uint32_t seed = 1;
};

/// Draws one square input on [-1, 1] and its target. It is called from several threads.
using Sampler = std::function<void(Random& random, int side_px, std::span<float> input, std::span<float> target)>;

/// Trains from random weights with a short warm-up and a cosine decay. The result depends on the seed and not
/// on the thread count. Throws if the loss stops being finite.
Network train_network(const Graph& graph, const Sampler& sampler, Loss loss, const TrainingSettings& settings,
                      Progress& progress);

}  // namespace scanstain
