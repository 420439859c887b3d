#pragma once

#include <optional>
#include <span>

#include "model/cpu/channel_ops.h"
#include "model/cpu/convolution.h"
#include "model/network.h"

namespace scanstain {

/// Forward and backward passes on the CPU, in float32, with batch statistics. Results are the same for any number of
/// threads. The gradient for a convolution's input is itself a convolution, so both passes use the inference kernels.
class Backpropagation {
 public:
  /// Reads the network's current weights on every pass.
  Backpropagation(Network& network, const Shape& input, cpu::Workers& workers);

  std::span<float> input() { return values_.front(); }
  /// Moves batch norm's running statistics `momentum` of the way to this batch's.
  std::span<const float> forward(float momentum);
  /// Takes the loss's gradient for the result of `forward`, and returns its gradient for each trainable array.
  const Arrays& backward(std::span<const float> output_gradient);

 private:
  struct Layer {
    cpu::Convolution forward;
    std::optional<cpu::Convolution> backward;  // absent where only the graph's input is read
    std::vector<float> before_norm;
    std::vector<cpu::ChannelMoments> moments;  // for each image; all the same under batch norm
  };

  void normalise(size_t index, float momentum);
  void normalise_backward(size_t index);
  void add_source_gradients(size_t index);
  cpu::Sources sources_of(const Node& node) const;
  std::vector<float>& gradient_of(const Node& node, const char* part);

  Network& network_;
  cpu::Workers& workers_;
  std::vector<Shape> shapes_;
  std::vector<Layer> layers_;
  std::vector<std::vector<float>> values_, gradients_;  // for each tensor
  std::vector<float> output_, joined_gradient_;
  Arrays weight_gradients_;
};

}  // namespace scanstain
