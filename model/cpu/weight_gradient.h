#pragma once

#include "model/cpu/convolution.h"

namespace scanstain::cpu {

/// Writes, or adds, the loss's gradient with respect to a convolution's weights. It multiplies as the convolution
/// does, and sums in an order that the thread count does not change.
void compute_weight_gradient(const Convolution& convolution, const Sources& sources, const float* output_gradient,
                             bool adds, float* weight_gradient, Workers& workers);

}  // namespace scanstain::cpu
