#pragma once

#include "common/portable.h"

// What host code and kernels share. Everything under cuda/kernels is C++20, for nvcc.
namespace scanstain::gpu {

/// The bits of an FP16 number. Half tensors are [pixel][channel], with channels padded by zeros to whole chunks.
using Half = uint16_t;
constexpr int kChunkHalves = 8;  ///< 16 bytes, the unit of every wide load and store.
constexpr int kWarpLanes = 32;
constexpr int kBlockThreads = 128;

enum class KernelId {
  kConvolution128,  ///< The number is the tile's output channels.
  kConvolution64,
  kConvolution32,
  kPatch2x2By64,
  kPatch2x2By32,
  kPatch3x3By64,
  kPatch3x3By32,
  kSumSplits,
  kThinInput,
  kThinOutput,
  kInstanceNorm,
  kImport,
  kExport,
  kJoin,
  kWeightGradient128,
  kWeightGradient64,
  kWeightGradient32,
  kPackWeights,
  kUnpackGradient,
  kTensorMap,
  kSliceSums,
  kTotal,
  kRowProducts,
  kFirstFormula
};

/// Up to three half tensors of one size, read as if their channels were joined, through a leaky ReLU.
struct Sources {
  const Half *first, *second, *third;
  int first_end, second_end, chunks;  ///< Where each ends, in chunks of the joined pixel.
  int height, width;
  float slope;
};

/// clamp(x * scale + offset, -limit, limit). It lives in device memory, so that a recorded graph sees new values.
struct Scaling {
  float scale, offset, limit;
};

/// Some channels of a float32 tensor.
struct FloatTensor {
  float* data;
  int channels, pixel_stride;
  const Scaling* scaling;  ///< Applied on reading; may be null.
};

/// Adds a shift to each channel, applies tanh if asked, and writes a half tensor.
struct Destination {
  Half* data;
  const float* shifts;
  int chunks;
  bool tanh;
};

constexpr int kTileRows = 128, kStepChunks = 4;
constexpr int kPatchSide = 16;
SCANSTAIN_PORTABLE constexpr int patches_along(int pixels) { return (pixels + kPatchSide - 1) / kPatchSide; }

/// Tensor cores leave each lane with two columns of every eight. Within a group of 32, weights are stored in an order
/// that turns those into eight neighbouring channels: one chunk, and so one store.
constexpr int kGroupColumns = 32;
SCANSTAIN_PORTABLE constexpr int channel_of_column(int column) {
  return column / kGroupColumns * kGroupColumns + column % 8 / 2 * 8 + column % kGroupColumns / 8 * 2 + column % 2;
}

/// The grid of pixels that a convolution sweeps, in all images. A transposed convolution with stride 2 is four 2 x 2
/// convolutions over its input's grid, one for each phase of the output's pixels.
struct Sweep {
  int pixels, height, width;
  int taps, stride, padding;
};

/// Where a phase's tap lies in the node's own kernel, which a transposed convolution reads `flipped`.
SCANSTAIN_PORTABLE constexpr int kernel_offset(int taps, int phases, bool flipped, int phase, int tap) {
  if (phases == 1) return flipped ? taps * taps - 1 - tap : tap;
  return (3 - phase / 2 - tap / 2 * 2) * 4 + 3 - phase % 2 - tap % 2 * 2;
}

/// How a GEMM is divided among blocks. Splits share out the steps.
struct Tiling {
  int phases, column_tiles, steps, splits;

  int blocks(int rows) const { return (rows + kTileRows - 1) / kTileRows * splits * phases * column_tiles; }
};

/// Rows are the sweep's pixels, and depth runs over taps and then joined chunks.
struct ConvolutionArguments {
  Sources sources;
  const Half* weights;  ///< [phase][chunk of depth, padded to whole steps][column][the chunk's 8 values]
  int weight_columns;
  Destination destination;
  float* split_sums;  ///< [split][output pixel][channel]; used in place of the destination if there are splits.
  Sweep sweep;
  Tiling tiling;
};

struct SumSplitsArguments {
  const float* split_sums;
  Destination destination;
  int splits, total_chunks;
};

/// A 4 x 4 convolution with stride 2 of a float32 tensor with few channels.
struct ThinInputArguments {
  FloatTensor source;
  const Half* weights;  ///< [group][source channel][column][tap]
  Destination destination;
  int rows, height, width;  ///< Output pixels in all; the source's size.
  float slope;
};
constexpr int kThinBlockRows = 16 * kBlockThreads / kWarpLanes;
constexpr int kMostThinInputs = 4, kMostThinOutputs = 2;

/// A transposed convolution to one or two float32 channels. Each row is a corner between input pixels, and gives the
/// 2 x 2 output pixels around it.
struct ThinOutputArguments {
  Sources sources;
  const Half* weights;  ///< [tap][step][column = phase x 2 + channel][a step's 32 values]
  const float* shifts;
  FloatTensor destination;
  int rows;
  bool tanh;
};

/// In place. A block takes two chunks of one image.
struct InstanceNormArguments {
  Half* data;
  int pixels, chunks;
  float epsilon;
};

/// Between float32 and half tensors. A thread takes a chunk on import and a value on export.
struct ConversionArguments {
  FloatTensor floats;
  Half* halves;
  int chunks, count;
};

/// Copies joined and activated sources, for a library that cannot read them in place. Shifts may be null.
struct JoinArguments {
  Sources sources;
  Destination destination;
  int total_chunks;
};

}  // namespace scanstain::gpu
