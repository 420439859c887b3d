#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "model/graph.h"

namespace scanstain {

struct Array {
  std::vector<int> dimensions;
  std::vector<float> values;

  size_t expected_size() const;
};
using Arrays = std::map<std::string, Array>;

/// A graph and its weights, named and laid out as in PyTorch: NODE.conv.weight is (out, in, k, k), or (in, out, k, k)
/// when transposed; then NODE.conv.bias, and NODE.norm.weight, .bias, .running_mean and .running_var for batch norm.
struct Network {
  Graph graph;
  Arrays weights;

  const std::vector<float>& values(const Node& node, const char* part) const;
  std::vector<float>& values(const Node& node, const char* part);

  /// Throws unless the graph is valid and the weights are exactly the finite arrays that it needs.
  void validate() const;
};

/// The arrays that a graph needs, with dimensions but no values.
Arrays required_arrays(const Graph& graph);

/// Whether training's optimiser updates the array; running statistics are not.
bool is_trainable(const std::string& array_name);
size_t count_parameters(const Graph& graph);

/// Uniform values in [-1, 1) that depend on `name` alone.
std::vector<float> named_noise(const std::string& name, size_t count);

/// Reproducible weights from `named_noise`, scaled so that activations keep their size. For tests and benchmarks.
Network with_formula_weights(const Graph& graph);

/// A node's bias and stored batch norm as one step: output channel c is scale[c] x convolution + shift[c].
struct ChannelAffine {
  std::vector<float> scale, shift;
};
ChannelAffine fold_batch_norm(const Network& network, const Node& node);

/// |actual - expected| / |expected|. Infinite if a value is not finite, so that NaN fails every bound.
double relative_l2_error(std::span<const float> actual, std::span<const float> expected);

}  // namespace scanstain
