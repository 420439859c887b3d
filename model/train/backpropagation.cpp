#include "model/train/backpropagation.h"

#include <algorithm>

#include "common/numeric.h"

namespace scanstain {
namespace {

size_t image_pixels(const Shape& shape) { return shape.pixels() / shape.batch; }

/// The moments of a batch from those of its equally large images.
cpu::ChannelMoments pool_moments(const std::vector<cpu::ChannelMoments>& images) {
  const size_t channels = images.front().mean.size();
  const auto count = static_cast<float>(images.size());
  cpu::ChannelMoments pooled{std::vector<float>(channels), std::vector<float>(channels)};
  for (size_t c = 0; c < channels; ++c) {
    for (const auto& image : images) pooled.mean[c] += image.mean[c] / count;
    for (const auto& image : images) {
      const float offset = image.mean[c] - pooled.mean[c];
      pooled.variance[c] += (image.variance[c] + offset * offset) / count;
    }
  }
  return pooled;
}

/// gradient = gradient x a + value x b + c, for each channel.
SCANSTAIN_VECTORISED void mix_channels(float* gradient, const float* values, const float* a, const float* b,
                                       const float* c, size_t pixels, int channels) {
  for (size_t pixel = 0; pixel < pixels; ++pixel, gradient += channels, values += channels) {
#pragma omp simd
    for (int i = 0; i < channels; ++i) gradient[i] = gradient[i] * a[i] + values[i] * b[i] + c[i];
  }
}

/// Adds one source's channels of `joined` to `gradient`, through the leaky ReLU that `values` were read with.
SCANSTAIN_VECTORISED void add_through_activation(const float* joined, int joined_channels, const float* values,
                                                 float slope, size_t pixels, int channels, float* gradient) {
  for (size_t pixel = 0; pixel < pixels; ++pixel, joined += joined_channels, values += channels, gradient += channels) {
#pragma omp simd
    for (int c = 0; c < channels; ++c) gradient[c] += joined[c] * (values[c] > 0 ? 1 : slope);
  }
}

}  // namespace

Backpropagation::Backpropagation(Network& network, const Shape& input, cpu::Workers& workers)
    : network_(network), workers_(workers), shapes_(network.graph.shapes(input.batch, input.height, input.width)) {
  const Graph& graph = network.graph;
  for (const Shape& shape : shapes_) values_.emplace_back(shape.elements());
  gradients_ = values_;
  output_.resize(graph.output_shape(input).elements());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    const Shape& out = shapes_[i + 1];
    const cpu::Lowering lowering = cpu::lower(graph, node, shapes_);
    layers_.push_back({{lowering, cpu::Multiplier::kHighway}, {}, {}, {}});
    Layer& layer = layers_.back();
    layer.forward.reserve(workers);
    if (node.norm != Norm::kNone) layer.before_norm.resize(out.elements());
    layer.moments.resize(input.batch);
    if (node.sources == std::vector{0}) continue;
    // The adjoint reads the same array of weights: (out, in) of a convolution is (in, out) of its transpose.
    Node adjoint = node;
    adjoint.transposed = !node.transposed;
    adjoint.channels = lowering.in.channels;
    adjoint.input_slope = 1;
    layer.backward.emplace(cpu::Lowering(adjoint, {out.channels}, out.batch, out.height, out.width),
                           cpu::Multiplier::kHighway);
    layer.backward->reserve(workers);
    joined_gradient_.resize(std::max(joined_gradient_.size(), lowering.in.elements()));
  }
  for (const auto& [name, array] : network.weights)
    if (is_trainable(name)) weight_gradients_[name] = array;
}

cpu::Sources Backpropagation::sources_of(const Node& node) const {
  cpu::Sources sources{};
  for (size_t i = 0; i < node.sources.size(); ++i) sources[i] = values_[node.sources[i]].data();
  return sources;
}

std::vector<float>& Backpropagation::gradient_of(const Node& node, const char* part) {
  return weight_gradients_.at(node.name + '.' + part).values;
}

std::span<const float> Backpropagation::forward(float momentum) {
  const Graph& graph = network_.graph;
  for (size_t i = 0; i < layers_.size(); ++i) {
    const Node& node = graph.nodes[i];
    Layer& layer = layers_[i];
    const auto bias = node.bias ? std::span<const float>(network_.values(node, "conv.bias")) : std::span<const float>();
    layer.forward.set_weights(network_.values(node, "conv.weight"), {}, bias, workers_.pool);
    layer.forward.run(sources_of(node), (node.norm == Norm::kNone ? values_[i + 1] : layer.before_norm).data(),
                      workers_);
    if (node.norm != Norm::kNone) normalise(i, momentum);
    if (node.tanh)
      for (float& value : values_[i + 1]) value = std::tanh(value);
  }
  if (graph.outputs.size() == 1) return values_[graph.outputs.front()];
  float* out = output_.data();
  for (const int tensor : graph.outputs) {
    const Shape& shape = shapes_[tensor];
    cpu::join_channels(values_[tensor].data(), shape.pixels(), shape.channels, graph.channels(graph.outputs), out);
    out += shape.channels;
  }
  return output_;
}

void Backpropagation::normalise(size_t index, float momentum) {
  const Node& node = network_.graph.nodes[index];
  const Shape& shape = shapes_[index + 1];
  Layer& layer = layers_[index];
  workers_.pool.run(shape.batch, [&](int image, int) {
    layer.moments[image] =
        cpu::channel_moments(&layer.before_norm[image * shape.image_elements()], image_pixels(shape), shape.channels);
  });
  std::vector<float> gains(shape.channels, 1), offsets(shape.channels, 0);
  if (node.norm == Norm::kBatch) {
    const cpu::ChannelMoments pooled = pool_moments(layer.moments);
    std::fill(layer.moments.begin(), layer.moments.end(), pooled);
    gains = network_.values(node, "norm.weight");
    offsets = network_.values(node, "norm.bias");
    const auto count = static_cast<float>(shape.pixels());
    auto &means = network_.values(node, "norm.running_mean"), &variances = network_.values(node, "norm.running_var");
    for (int c = 0; c < shape.channels; ++c) {
      means[c] += momentum * (pooled.mean[c] - means[c]);
      variances[c] += momentum * (pooled.variance[c] * count / std::max(1.F, count - 1) - variances[c]);
    }
  }
  workers_.pool.run(shape.batch, [&](int image, int) {
    auto [shifts, scales] = layer.moments[image];
    for (int c = 0; c < shape.channels; ++c) {
      scales[c] = gains[c] / std::sqrt(scales[c] + kNormEpsilon);
      shifts[c] = offsets[c] - shifts[c] * scales[c];
    }
    const size_t start = image * shape.image_elements();
    cpu::scale_channels(&layer.before_norm[start], scales.data(), shifts.data(), image_pixels(shape), shape.channels,
                        &values_[index + 1][start]);
  });
}

void Backpropagation::normalise_backward(size_t index) {
  const Node& node = network_.graph.nodes[index];
  const Shape& shape = shapes_[index + 1];
  const Layer& layer = layers_[index];
  const int channels = shape.channels;
  const std::vector<float> zeros(channels);
  std::vector<cpu::ChannelSums> sums(shape.batch);
  workers_.pool.run(shape.batch, [&](int image, int) {
    const size_t start = image * shape.image_elements();
    sums[image] = cpu::sum_channels(&gradients_[index + 1][start], zeros.data(), &layer.before_norm[start],
                                    layer.moments[image].mean.data(), image_pixels(shape), channels);
  });
  std::vector<float> gains(channels, 1);
  if (node.norm == Norm::kBatch) {
    gains = network_.values(node, "norm.weight");
    auto &offset_gradient = gradient_of(node, "norm.bias"), &gain_gradient = gradient_of(node, "norm.weight");
    for (int c = 0; c < channels; ++c) {
      double plain = 0, product = 0;
      for (const cpu::ChannelSums& image : sums) plain += image.plain[c], product += image.product[c];
      for (cpu::ChannelSums& image : sums) image.plain[c] = plain, image.product[c] = product;
      offset_gradient[c] = static_cast<float>(plain);
      gain_gradient[c] = static_cast<float>(product) / std::sqrt(layer.moments[0].variance[c] + kNormEpsilon);
    }
  }
  const auto count = static_cast<double>(node.norm == Norm::kBatch ? shape.pixels() : image_pixels(shape));
  workers_.pool.run(shape.batch, [&](int image, int) {
    std::vector<float> a(channels), b(channels), constant(channels);
    for (int c = 0; c < channels; ++c) {
      const float variance = layer.moments[image].variance[c] + kNormEpsilon;
      a[c] = gains[c] / std::sqrt(variance);
      b[c] = -a[c] / variance * static_cast<float>(sums[image].product[c] / count);
      constant[c] = -a[c] * static_cast<float>(sums[image].plain[c] / count) - b[c] * layer.moments[image].mean[c];
    }
    const size_t start = image * shape.image_elements();
    mix_channels(&gradients_[index + 1][start], &layer.before_norm[start], a.data(), b.data(), constant.data(),
                 image_pixels(shape), channels);
  });
}

void Backpropagation::add_source_gradients(size_t index) {
  const Node& node = network_.graph.nodes[index];
  std::optional<cpu::Convolution>& adjoint = layers_[index].backward;
  if (!adjoint) return;
  adjoint->set_weights(network_.values(node, "conv.weight"), {}, {}, workers_.pool);
  adjoint->run({gradients_[index + 1].data()}, joined_gradient_.data(), workers_);
  const int joined_channels = network_.graph.channels(node.sources);
  const size_t pixels = image_pixels(shapes_[node.sources.front()]);
  workers_.pool.run(shapes_[0].batch, [&](int image, int) {
    const float* joined = &joined_gradient_[image * pixels * joined_channels];
    for (const int source : node.sources) {
      const size_t start = image * shapes_[source].image_elements();
      add_through_activation(joined, joined_channels, &values_[source][start], node.input_slope, pixels,
                             shapes_[source].channels, &gradients_[source][start]);
      joined += shapes_[source].channels;
    }
  });
}

const Arrays& Backpropagation::backward(std::span<const float> output_gradient) {
  const Graph& graph = network_.graph;
  workers_.pool.run(static_cast<int>(gradients_.size()),
                    [&](int tensor, int) { std::fill(gradients_[tensor].begin(), gradients_[tensor].end(), 0.F); });
  for (auto& [name, array] : weight_gradients_) std::fill(array.values.begin(), array.values.end(), 0.F);
  const float* joined = output_gradient.data();
  for (const int tensor : graph.outputs) {
    add_through_activation(joined, graph.channels(graph.outputs), values_[tensor].data(), 1, shapes_[tensor].pixels(),
                           shapes_[tensor].channels, gradients_[tensor].data());
    joined += shapes_[tensor].channels;
  }
  for (size_t i = layers_.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    std::vector<float>& gradient = gradients_[i + 1];
    if (node.tanh)
      for (size_t j = 0; j < gradient.size(); ++j) gradient[j] *= 1 - values_[i + 1][j] * values_[i + 1][j];
    if (node.norm != Norm::kNone) normalise_backward(i);
    if (node.bias) {
      const std::vector<float> zeros(node.channels);
      const cpu::ChannelSums sums = cpu::sum_channels(gradient.data(), zeros.data(), gradient.data(), zeros.data(),
                                                      shapes_[i + 1].pixels(), node.channels);
      std::copy(sums.plain.begin(), sums.plain.end(), gradient_of(node, "conv.bias").begin());
    }
    layers_[i].forward.add_weight_gradient(sources_of(node), gradient.data(), gradient_of(node, "conv.weight").data(),
                                           workers_);
    add_source_gradients(i);
  }
  return weight_gradients_;
}

}  // namespace scanstain
