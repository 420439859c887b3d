#pragma once

#include "model/train/trainer.h"

// Twins are two views of one sample, some pixels apart and exposed a little differently. A network that is made to
// agree on them depends less on where a cell falls on its strides, and on the last digits of a slide's statistics.
namespace scanstain {

/// What the second twin shows at (x, y), the first shows at (x + dx, y + dy).
struct TwinShift {
  int dx = 0, dy = 0;
};

/// Fills two inputs of one channel, and two targets of the same side.
TwinShift draw_twins(const Sampler& sampler, Random& random, int side_px, std::span<float> inputs,
                     std::span<float> targets);

/// Returns `weight` times the symmetric Kullback-Leibler divergence between two images of logits, away from their
/// borders, and adds its gradient.
double add_disagreement(std::span<const float> outputs, int side_px, TwinShift shift, float weight,
                        std::span<float> gradients);

}  // namespace scanstain
