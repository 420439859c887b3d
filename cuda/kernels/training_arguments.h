#pragma once

#include "cuda/kernels/arguments.h"
#include "model/train/formulas/formula.h"
#include "model/train/formulas/tensor_map.h"

namespace scanstain::gpu {

/// Each formula has a kernel, after those that have names.
constexpr size_t kKernelCount = static_cast<size_t>(KernelId::kFirstFormula) + std::variant_size_v<formulas::Formula>;

/// The steps are of 32 pixels of the sweep.
struct WeightGradientArguments {
  Sources sources;
  const Half* gradient;  ///< For the convolution's output.
  int gradient_chunks;
  float* split_sums;  ///< [split][phase][tap][padded input channel][column]
  Sweep sweep;
  Tiling tiling;
};

/// The channels of up to three joined tensors, each of which is padded to whole chunks.
struct ChannelRuns {
  int counts[3];
};

/// How a GEMM's depth and columns lie in a node's float32 master weights.
struct Filters {
  ChannelRuns ins, outs;
  int in_stride, out_stride;
  int in_chunks, columns, taps, phases;
  bool flipped;
};

struct PackWeightsArguments {
  const float* masters;
  Half* packed;
  Filters filters;
  int steps;
};

struct UnpackGradientArguments {
  const float* split_sums;
  float* gradient;
  Filters filters;
  int splits;
  bool adds;
};

template <class Formula>
struct FormulaArguments {
  Formula formula;
  int count, blocks;
  float* block_sums;  ///< Null if the sum is not wanted.
};

/// A `MatrixProduct` that transposes. A warp takes a square of the result.
struct RowProductsArguments {
  static constexpr int kSide = 4;
  formulas::MatrixProduct product;
  int rows;

  SCANSTAIN_PORTABLE int squares_across() const { return (product.columns + kSide - 1) / kSide; }
  SCANSTAIN_PORTABLE int warps() const { return (rows + kSide - 1) / kSide * squares_across(); }
};

struct TotalArguments {
  const float* block_sums;
  float* total;
  int blocks;
};

struct TensorMapArguments {
  formulas::TensorMap map;
  const Half *a, *b;
  Half* result;
  int a_chunks, chunks, channels, image_pixels, total_chunks;
};

struct SliceSumsArguments {
  const Half *a, *b;
  formulas::SliceSums* sums;
  formulas::Slices slices;
  int chunks;
  bool centres_a;
};

}  // namespace scanstain::gpu
