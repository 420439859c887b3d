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

/// Writes matrices of depth x `columns` from the node's weights, times a scale for each output channel if given.
/// `columns` is a whole number of vectors, and those past the lowering's last are zero.
void transform_weights(const Lowering& lowering, const float* weights, const float* scales, Range columns,
                       const Matrices& to);

/// The adjoint of `transform_weights`, for all columns. It adds to `gradient`.
void add_weight_gradients(const Lowering& lowering, const Matrices& from, float* gradient);

}  // namespace scanstain::cpu
