#pragma once

#include "model/backend.h"

namespace scanstain::testing {

/// Adds a convolution of an NHWC tensor to `output`, by its definition. Weights are in PyTorch's layout.
void add_plain_convolution(const Node& node, const Shape& in, const std::vector<double>& input,
                           const std::vector<float>& weights, const Shape& out, std::vector<double>& output);

/// The network by its definition, in double precision and with nothing fused. With `batch_statistics`, batch norm
/// works as in training.
std::vector<double> run_plainly(const Network& network, const Shape& shape, std::span<const float> input,
                                bool batch_statistics = false);

std::vector<float> run_on(const Backend& backend, const Network& network, const Shape& shape,
                          std::span<const float> input, int threads = 1, const InputScaling& scaling = {});

}  // namespace scanstain::testing
