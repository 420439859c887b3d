#include "model/network.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/error.h"
#include "common/numeric.h"

namespace scanstain {

size_t Array::expected_size() const {
  size_t size = 1;
  for (const int dimension : dimensions) size *= dimension;
  return size;
}

const std::vector<float>& Network::values(const Node& node, const char* part) const {
  return weights.at(node.name + '.' + part).values;
}

std::vector<float>& Network::values(const Node& node, const char* part) {
  return weights.at(node.name + '.' + part).values;
}

void Network::validate() const {
  graph.validate();
  const Arrays required = required_arrays(graph);
  for (const auto& [name, array] : required) {
    const auto found = weights.find(name);
    if (found == weights.end()) throw Error("the weights '", name, "' are missing");
    const std::vector<float>& values = found->second.values;
    if (found->second.dimensions != array.dimensions || values.size() != array.expected_size())
      throw Error("the weights '", name, "' do not have the shape that the graph needs");
    const float lowest = name.ends_with("running_var") ? 0 : std::numeric_limits<float>::lowest();
    if (!std::ranges::all_of(values, [&](float v) { return std::isfinite(v) && v >= lowest; }))
      throw Error("the weights '", name, "' hold NaN, an infinity or a negative variance");
  }
  if (weights.size() != required.size()) throw Error("there are weights that the graph does not use");
}

Arrays required_arrays(const Graph& graph) {
  Arrays arrays;
  for (const Node& node : graph.nodes) {
    const int in = graph.channels(node.sources), out = node.channels;
    arrays[node.name + ".conv.weight"].dimensions = {node.transposed ? in : out, node.transposed ? out : in,
                                                     node.kernel, node.kernel};
    if (node.bias) arrays[node.name + ".conv.bias"].dimensions = {out};
    if (node.norm == Norm::kBatch)
      for (const char* part : {"weight", "bias", "running_mean", "running_var"})
        arrays[node.name + ".norm." + part].dimensions = {out};
  }
  return arrays;
}

bool is_trainable(const std::string& array_name) {
  return array_name.ends_with(".weight") || array_name.ends_with(".bias");
}

size_t count_parameters(const Graph& graph) {
  size_t count = 0;
  for (const auto& [name, array] : required_arrays(graph)) count += is_trainable(name) ? array.expected_size() : 0;
  return count;
}

std::vector<float> named_noise(const std::string& name, size_t count) {
  std::vector<float> values(count);
  const uint32_t seed = fnv1a(name);
  for (size_t i = 0; i < count; ++i) values[i] = hashed_noise(seed, static_cast<uint32_t>(i));
  return values;
}

Network with_formula_weights(const Graph& graph) {
  Network network{graph, required_arrays(graph)};
  for (auto& [name, array] : network.weights) array.values = named_noise(name, array.expected_size());
  for (const Node& node : graph.nodes) {
    const auto rescale = [&](const char* part, float offset, float scale) {
      for (float& value : network.values(node, part)) value = offset + scale * value;
    };
    const int taps = node.transposed ? 4 : node.kernel * node.kernel;
    rescale("conv.weight", 0, static_cast<float>(std::sqrt(4.5 / (taps * graph.channels(node.sources)))));
    if (node.bias) rescale("conv.bias", 0, 0.1F);
    if (node.norm != Norm::kBatch) continue;
    rescale("norm.weight", 1, 0.2F);
    rescale("norm.bias", 0, 0.1F);
    rescale("norm.running_mean", 0, 0.1F);
    rescale("norm.running_var", 1, 0.5F);
  }
  return network;
}

ChannelAffine fold_batch_norm(const Network& network, const Node& node) {
  ChannelAffine affine{std::vector<float>(node.channels, 1), std::vector<float>(node.channels, 0)};
  if (node.bias) affine.shift = network.values(node, "conv.bias");
  if (node.norm != Norm::kBatch) return affine;
  const auto &gain = network.values(node, "norm.weight"), &offset = network.values(node, "norm.bias");
  const auto &mean = network.values(node, "norm.running_mean"), &variance = network.values(node, "norm.running_var");
  for (int c = 0; c < node.channels; ++c) {
    affine.scale[c] = gain[c] / std::sqrt(variance[c] + kNormEpsilon);
    affine.shift[c] = (affine.shift[c] - mean[c]) * affine.scale[c] + offset[c];
  }
  return affine;
}

double relative_l2_error(std::span<const float> actual, std::span<const float> expected) {
  constexpr double kFailure = std::numeric_limits<double>::infinity();
  if (actual.size() != expected.size() || expected.empty()) return kFailure;
  double error = 0, size = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double difference = static_cast<double>(actual[i]) - expected[i];
    error += difference * difference;
    size += static_cast<double>(expected[i]) * expected[i];
  }
  if (!std::isfinite(error)) return kFailure;
  return error == 0 ? 0 : std::sqrt(error / size);
}

}  // namespace scanstain
