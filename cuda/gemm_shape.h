#pragma once

#include "cuda/layer.h"

namespace scanstain::gpu {

/// How one convolution is divided among blocks.
struct GemmShape {
  int tile_columns, out_chunks;
  Sweep sweep;
  Tiling tiling;
  bool in_patches;  ///< Whether `PatchKernel` takes it in place of `ConvolutionKernel`.

  /// A transposed node with stride 1 is the adjoint of the plain one. `out.channels` may count padding.
  GemmShape(const Node& node, const Shape& in, int in_chunks, const Shape& out);

  int columns() const { return tiling.column_tiles * tile_columns; }
  size_t weight_halves() const {
    return static_cast<size_t>(tiling.phases) * tiling.steps * columns() * kStepChunks * kChunkHalves;
  }
  size_t workspace_bytes() const;
  /// `widest` is the first of a kernel's three widths.
  KernelId kernel(KernelId widest) const;
  void enqueue(Stream& stream, const Sources& sources, const Half* weights, const Destination& destination,
               std::byte* workspace) const;
};

/// Up to three tensors of one size, with the channels of each.
Sources join_sources(const std::vector<std::pair<const Half*, int>>& tensors, const Shape& shape, float slope);

}  // namespace scanstain::gpu
