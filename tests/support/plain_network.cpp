#include "tests/support/plain_network.h"

#include <cmath>

namespace scanstain::testing {
namespace {

using Values = std::vector<double>;

Values join(const std::vector<int>& chosen, const std::vector<Values>& tensors, const std::vector<Shape>& shapes) {
  Values joined;
  for (size_t pixel = 0; pixel < shapes[chosen.front()].pixels(); ++pixel)
    for (const int tensor : chosen)
      for (int c = 0; c < shapes[tensor].channels; ++c)
        joined.push_back(tensors[tensor][pixel * shapes[tensor].channels + c]);
  return joined;
}

void normalise(const Network& network, const Node& node, const Shape& shape, bool batch_statistics, Values& values) {
  const bool is_batch = node.norm == Norm::kBatch;
  const size_t group = is_batch ? values.size() : shape.image_elements(), pixels = group / shape.channels;
  for (size_t start = 0; start < values.size(); start += group) {
    for (int c = 0; c < shape.channels; ++c) {
      double mean = 0, variance = 0;
      const auto at = [&](size_t pixel) -> double& { return values[start + pixel * shape.channels + c]; };
      for (size_t i = 0; i < pixels; ++i) mean += at(i) / static_cast<double>(pixels);
      for (size_t i = 0; i < pixels; ++i) variance += (at(i) - mean) * (at(i) - mean) / static_cast<double>(pixels);
      if (is_batch && !batch_statistics) {
        mean = network.values(node, "norm.running_mean")[c];
        variance = network.values(node, "norm.running_var")[c];
      }
      const double gain = is_batch ? network.values(node, "norm.weight")[c] : 1;
      const double offset = is_batch ? network.values(node, "norm.bias")[c] : 0;
      for (size_t i = 0; i < pixels; ++i) at(i) = (at(i) - mean) / std::sqrt(variance + kNormEpsilon) * gain + offset;
    }
  }
}

}  // namespace

void add_plain_convolution(const Node& node, const Shape& in, const Values& input, const std::vector<float>& weights,
                           const Shape& out, Values& output) {
  for_each_product(node, in, out,
                   [&](size_t from, size_t to, size_t weight) { output[to] += weights[weight] * input[from]; });
}

Values run_plainly(const Network& network, const Shape& shape, std::span<const float> input, bool batch_statistics) {
  const Graph& graph = network.graph;
  const std::vector<Shape> shapes = graph.shapes(shape.batch, shape.height, shape.width);
  std::vector<Values> tensors{Values(input.begin(), input.end())};
  for (const Node& node : graph.nodes) {
    Values joined = join(node.sources, tensors, shapes);
    for (double& value : joined) value *= value < 0 ? node.input_slope : 1;
    Shape in = shapes[node.sources.front()];
    in.channels = graph.channels(node.sources);
    const Shape& out = shapes[tensors.size()];
    Values result(out.elements());
    for (size_t i = 0; node.bias && i < result.size(); ++i)
      result[i] = network.values(node, "conv.bias")[i % out.channels];
    add_plain_convolution(node, in, joined, network.values(node, "conv.weight"), out, result);
    if (node.norm != Norm::kNone) normalise(network, node, out, batch_statistics, result);
    if (node.tanh)
      for (double& value : result) value = std::tanh(value);
    tensors.push_back(std::move(result));
  }
  return join(graph.outputs, tensors, shapes);
}

}  // namespace scanstain::testing
