#pragma once

#include "common/numeric.h"
#include "cuda/device.h"
#include "model/network.h"

namespace scanstain::gpu {

constexpr int chunks_for(int channels) { return ceil_div(channels, kChunkHalves); }
constexpr int blocks_for(int threads) { return ceil_div(threads, kBlockThreads); }
inline int total_chunks(const Shape& shape) { return static_cast<int>(shape.pixels()) * chunks_for(shape.channels); }

/// A node as a layer sees it: its weights with batch norm folded in, on channels padded to whole chunks.
class FoldedNode {
 public:
  FoldedNode(const Network& network, size_t index, const std::vector<Shape>& shapes);

  const Node& node;
  const Shape in, out;  ///< `in` is the first source's.

  int in_chunks() const { return static_cast<int>(channel_of_padded_.size()) / kChunkHalves; }
  int out_chunks() const { return chunks_for(out.channels); }
  /// Zero for padding, and for anything past the last channel.
  Half weight(int out_channel, int padded_in_channel, int kernel_y, int kernel_x) const;
  Memory upload_shifts(Device& device) const;

 private:
  const std::vector<float>& weights_;
  ChannelAffine affine_;
  std::vector<int> channel_of_padded_;  // -1 for padding
  int in_channels_ = 0;
};

template <class Value>
Memory upload(Device& device, const std::vector<Value>& values) {
  return device.upload(values.data(), values.size() * sizeof(Value));
}

template <class Value>
Value* as(const Memory& memory, size_t offset_bytes = 0) {
  return reinterpret_cast<Value*>(memory.get() + offset_bytes);
}

/// Where one session keeps a layer's tensors.
struct Bindings {
  Sources sources;
  FloatTensor float_source;
  Half* output;
  FloatTensor float_output;
  std::byte* workspace;
  void* library;  ///< From `LayerFactory::open_library`.
};

/// One node's activation, convolution, shift and tanh, with its weights on the device.
class Layer {
 public:
  virtual ~Layer() = default;
  virtual bool reads_floats() const { return false; }
  virtual bool writes_floats() const { return false; }
  virtual size_t workspace_bytes() const { return 0; }
  virtual void enqueue(Stream& stream, const Bindings& bindings) const = 0;
};

/// What tells one GPU back end from another.
class LayerFactory {
 public:
  /// Whether the node's only source is at hand as float32, and whether its result is wanted as float32.
  struct Ends {
    bool float_source, float_output;
  };

  virtual ~LayerFactory() = default;
  virtual std::string name() const = 0;
  virtual std::unique_ptr<Layer> make_layer(Device& device, const FoldedNode& folded, Ends ends) const = 0;
  /// A library's handle for one stream.
  virtual std::shared_ptr<void> open_library(Stream& /*stream*/) const { return nullptr; }
};

}  // namespace scanstain::gpu
