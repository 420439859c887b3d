#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace scanstain {

/// Tensors are stored as [batch][height][width][channels].
struct Shape {
  int batch = 1, height = 0, width = 0, channels = 0;

  size_t pixels() const { return static_cast<size_t>(batch) * height * width; }
  size_t elements() const { return pixels() * channels; }
  size_t image_elements() const { return elements() / batch; }
  bool operator==(const Shape&) const = default;
};

enum class Norm { kNone, kBatch, kInstance };
constexpr float kNormEpsilon = 1e-5F;
constexpr int kMaxSources = 3;

/// The one kind of node: join the sources' channels, apply a leaky ReLU, convolve, normalise, and optionally tanh.
/// The activation belongs to the reader because a U-Net reads one tensor through two different activations.
struct Node {
  std::string name;
  std::vector<int> sources;  ///< Tensor 0 is the graph's input; tensor i + 1 is the result of node i.
  float input_slope = 1;     ///< For negative inputs: 1 is no activation and 0 is a ReLU.
  int channels = 0;
  int kernel = 4;  ///< 1, 3 or 4. Stride 2 needs 4.
  int stride = 1;
  bool transposed = false;
  bool bias = false;
  Norm norm = Norm::kNone;
  bool tanh = false;

  int padding() const { return kernel == 1 ? 0 : 1; }
  int output_side(int input_side) const {
    return transposed ? (input_side - 1) * stride + kernel - 2 * padding()
                      : (input_side + 2 * padding() - kernel) / stride + 1;
  }
  bool operator==(const Node&) const = default;
};

struct Graph {
  int input_channels = 1;
  std::vector<Node> nodes;
  std::vector<int> outputs;  ///< Tensors of one size; the graph's result is their channels side by side.

  /// Returns the new node's tensor.
  int add(Node node);
  int channels(int tensor) const { return tensor == 0 ? input_channels : nodes[tensor - 1].channels; }
  int channels(const std::vector<int>& tensors) const;

  /// Throws unless every back end can run the graph. The members below assume that it has passed.
  void validate() const;

  /// Every tensor's shape. Throws if the size does not suit the graph.
  std::vector<Shape> shapes(int batch, int height, int width) const;
  Shape output_shape(const Shape& input) const;

  /// Input pixels for each pixel of the coarsest tensor. The input's sides must be multiples of this.
  int alignment_px() const;
  /// Input pixels for each output pixel.
  int output_stride_px() const;
  /// How far beyond an aligned region the input can affect it, as a multiple of the alignment. Empty where instance
  /// norm makes every pixel depend on the whole patch.
  std::optional<int> halo_px() const;
  /// For each tensor, the border in its own pixels that has no effect on the output inside an input halo of `halo_px`.
  std::vector<int> unneeded_borders(int halo_px) const;
  double multiply_adds(int height, int width) const;
  bool operator==(const Graph&) const = default;
};

}  // namespace scanstain
