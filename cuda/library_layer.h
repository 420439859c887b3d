#pragma once

#include "cuda/layer.h"

namespace scanstain::gpu {

/// A layer around a library's bare convolution of NHWC tensors: it joins and activates the sources before, and shifts
/// the result after. Filters are [out][y][x][in], or [in][y][x][out] when transposed.
class LibraryLayer : public Layer {
 public:
  LibraryLayer(Device& device, const FoldedNode& folded);
  size_t workspace_bytes() const final { return joined_bytes() + library_workspace_bytes(); }
  void enqueue(Stream& stream, const Bindings& bindings) const final;

 protected:
  virtual size_t library_workspace_bytes() const = 0;
  virtual void convolve(Stream& stream, void* library, const Half* input, const Half* filters, Half* output,
                        std::byte* workspace) const = 0;

  const Node node_;
  const Shape in_, out_;  ///< With padded channels.

 private:
  size_t joined_bytes() const { return (in_.elements() * sizeof(Half) + 255) / 256 * 256; }

  Memory shifts_, filters_;
};

}  // namespace scanstain::gpu
