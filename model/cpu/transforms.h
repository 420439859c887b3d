#pragma once

#include "model/cpu/lowering.h"

namespace scanstain::cpu {

/// Winograd needs every source's channels in whole vectors; this is the widest vector.
constexpr int kWidestVector = 16;

/// One matrix for each point of a lowering.
struct Matrices {
  float* data;
  ptrdiff_t row_stride, point_stride;
};

/// A span of a lowering's rows or columns.
struct Range {
  int first, count;
};

/// Reads, activates and transforms the inputs of `rows` into matrices of rows x depth.
void gather_inputs(const Lowering& lowering, const Sources& sources, Range rows, const Matrices& to);

/// Transforms matrices of rows x columns back, adds a shift for each column, and writes the pixels.
void scatter_outputs(const Lowering& lowering, const Matrices& from, Range rows, Range columns, const float* shifts,
                     float* output);

/// The adjoint of `scatter_outputs`, for all columns.
void gather_output_gradients(const Lowering& lowering, const float* gradient, Range rows, const Matrices& to);

/// Matrices of depth x some columns, cut into panels of `width` columns.
struct Panels {
  Matrices first;
  int width;
  ptrdiff_t panel_stride;
  bool paired;  ///< Two rows are stored as one of bfloat16 pairs. It needs an even number of input channels.
};

/// Writes what the output channels `outs` have within `columns`, from the node's weights times a scale for each
/// output channel if given. `outs` starts at a whole vector.
void transform_weights(const Lowering& lowering, const float* weights, const float* scales, Range outs, Range columns,
                       const Panels& to);

/// The adjoint of `transform_weights`. `from` is laid out for a layer that has only the channels `ins` and `outs`,
/// which may pass the last ones.
void untransform_weight_gradients(const Lowering& lowering, const Matrices& from, Range ins, Range outs, bool adds,
                                  float* gradient);

/// Rounds each row's `depth` values to bfloat16 in place, so that a word holds two neighbours.
void pair_neighbours(const Matrices& matrices, int points, int rows, int depth);

/// How the rows of one matrix are dealt out: each is `segments` runs of `channels`, and a block of the destination
/// takes `block_channels` of every run.
struct Blocking {
  int segments, channels, block_channels;
  ptrdiff_t block_stride;
  bool paired;  ///< Two rows become one of bfloat16 pairs. An odd last row is paired with zeros.
};
/// With one block it may work in place. Rows need room to be read and written in whole vectors.
void copy_to_blocks(const Matrices& from, int points, int rows, const Blocking& blocking, const Matrices& to);

}  // namespace scanstain::cpu
