#pragma once

#include <optional>

#include "model/train/parameters.h"

namespace scanstain {

/// How a graph's training differs from its use. The pointers are to values on the device that change between steps.
struct PassSettings {
  const float* norm_momentum = nullptr;  ///< Null to normalise by the stored statistics, for a forward pass alone.
  std::vector<int> dropped;              ///< Tensors that lose half of their values,
  const uint32_t* dropout_seed = nullptr;
  int composited = 0;           ///< The tensor whose node reads a blend of its one source and a real stain,
  const float* beta = nullptr;  ///< with this share of the source.
  bool with_input_gradient = false;
};

/// A graph's forward and backward passes on any device. Batch norm takes its statistics over all of the team's ranks.
/// Every member but the constructor is an operation, in the sense of `TrainingDevice::record`.
class Backpropagation {
 public:
  enum class Weights { kIgnored, kSet, kAdded };

  Backpropagation(TrainingDevice& device, Graph graph, const Parameters& parameters, const Shape& input,
                  PassSettings settings);

  /// Call this before a forward pass if the weights have changed.
  void load_weights();
  /// `real` is the intensity to composite.
  void forward(float* input, float* output, FloatChannels real = {});
  /// Takes the loss's gradient for the last `output`. `input_gradient` may be null.
  void backward(float* output_gradient, Weights weight_gradients, float* input_gradient = nullptr);

 private:
  /// A tensor with its gradient, and the node that makes it. Stages that a node lacks share the one before's memory.
  struct Stage {
    std::unique_ptr<TrainingLayer> layer;
    Tensor convolved, normalised, value, gradient;
    std::optional<DeviceArray<float>> moments;
    bool has_gradient = false;
  };

  const Node& node(int tensor) const { return graph_.nodes[tensor - 1]; }
  int groups(int tensor) const;
  std::vector<Tensor> sources(int tensor) const;
  formulas::Slices sum_slices(const Tensor& a, const Tensor& b, Norm over, bool centres_a);
  formulas::Moments moments(int tensor) const;
  formulas::TensorMap norm_map(formulas::TensorMap::Kind kind, int tensor) const;
  void drop_if_wanted(int tensor, const Tensor& values);
  void normalise(int tensor);
  void normalise_backward(int tensor, Weights weight_gradients);
  void add_gradient(int tensor, const Tensor& from, int first_channel, const Tensor& activated, float slope,
                    const float* factor);
  void add_source_gradients(int tensor);

  TrainingDevice& device_;
  const Graph graph_;
  const Parameters& parameters_;
  const PassSettings settings_;
  std::vector<Stage> stages_;
  Tensor composite_, joined_;
  std::optional<DeviceArray<formulas::SliceSums>> sums_;
  std::optional<DeviceArray<float>> coefficients_;
};

}  // namespace scanstain
