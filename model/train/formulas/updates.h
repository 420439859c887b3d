#pragma once

#include "common/portable.h"

namespace scanstain::formulas {

/// What changes from one of an optimiser's steps to the next.
struct UpdateState {
  float learning_rate, inverse_loss_scale;
  float first_correction, second_correction;  ///< 1 / (1 - beta^updates)
  float gradient_square;                      ///< Summed on the device. If it is not finite, nothing is updated.

  SCANSTAIN_PORTABLE bool applies() const { return gradient_square < INFINITY; }
};

struct GradientSquare {
  const float* gradients;
  const UpdateState* state;

  SCANSTAIN_PORTABLE float operator()(int i) const {
    const float gradient = gradients[i] * state->inverse_loss_scale;
    return gradient * gradient;
  }
};

/// The optimiser's arrays, from some weight on.
struct Updated {
  float* weights;
  const float* gradients;
  float *first, *second;
  const UpdateState* state;
  float weight_decay;

  SCANSTAIN_PORTABLE void descend(int i, float direction) const {
    const float weight = weights[i], moved = weight - state->learning_rate * (direction + weight_decay * weight);
    weights[i] = state->applies() ? moved : weight;
  }
};

/// Adam with decoupled weight decay.
struct Adam {
  Updated on;
  float beta1, beta2;

  SCANSTAIN_PORTABLE float operator()(int i) const {
    constexpr float kEpsilon = 1e-8F;
    const UpdateState& state = *on.state;
    const float gradient = on.gradients[i] * state.inverse_loss_scale, old_first = on.first[i],
                old_second = on.second[i];
    const float first = beta1 * old_first + (1 - beta1) * gradient;
    const float second = beta2 * old_second + (1 - beta2) * gradient * gradient;
    on.first[i] = state.applies() ? first : old_first;
    on.second[i] = state.applies() ? second : old_second;
    on.descend(i, first * state.first_correction / (sqrtf(second * state.second_correction) + kEpsilon));
    return 0;
  }
};

/// Muon (Jordan et al. 2024) leaves Nesterov's momentum in `second`, has it orthogonalised, and descends along that.
/// The sum is its square.
struct MuonMomentum {
  Updated on;

  SCANSTAIN_PORTABLE float operator()(int i) const {
    constexpr float kMomentum = 0.95F;
    const float gradient = on.state->applies() ? on.gradients[i] * on.state->inverse_loss_scale : 0;
    const float momentum = (on.state->applies() ? kMomentum : 1) * on.first[i] + gradient;
    const float ahead = kMomentum * momentum + gradient;
    on.first[i] = momentum;
    on.second[i] = ahead;
    return ahead * ahead;
  }
};

struct Clear {
  float* values;

  SCANSTAIN_PORTABLE float operator()(int i) const { return values[i] = 0; }
};

struct ToUnitLength {
  float* values;
  const float* square;

  SCANSTAIN_PORTABLE float operator()(int i) const {
    values[i] /= sqrtf(*square + 1e-30F);
    return 0;
  }
};

struct MuonDescent {
  Updated on;
  const float* directions;
  float scale;

  SCANSTAIN_PORTABLE float operator()(int i) const {
    on.descend(i, scale * directions[i]);
    return 0;
  }
};

/// For each element of a row-major result: a b + own x a + diagonal x I. With `transposes`, b is columns by depth.
struct MatrixProduct {
  const float *a, *b;
  float* result;
  int columns, depth;
  bool transposes;
  float factor = 1, own = 0, diagonal = 0;  ///< `factor` multiplies the product. `own` needs a square a.

  SCANSTAIN_PORTABLE float finish(int row, int column, float product) const {
    return factor * product + (own != 0 ? own * a[row * columns + column] : 0) + (row == column ? diagonal : 0);
  }
  SCANSTAIN_PORTABLE float operator()(int i) const {
    const int row = i / columns, column = i % columns;
    float sum = 0;
    SCANSTAIN_UNROLL_8
    for (int k = 0; k < depth; ++k)
      sum += a[row * depth + k] * b[transposes ? column * depth + k : k * columns + column];
    result[i] = finish(row, column, sum);
    return 0;
  }
};

}  // namespace scanstain::formulas
