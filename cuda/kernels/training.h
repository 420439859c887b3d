#pragma once

#include "cuda/kernels/instance_norm.h"
#include "cuda/kernels/training_arguments.h"

// The parts of a training step that are bound by memory. What they compute is in model/train/formulas.
namespace scanstain::gpu {

SCANSTAIN_DEVICE float warp_sum(float value) {
  SCANSTAIN_UNROLL
  for (int mask = 1; mask < kWarpLanes; mask *= 2) value += shuffle_xor(value, mask);
  return value;
}

/// Thread 0 gets the sum over the block, in a fixed order.
SCANSTAIN_DEVICE float block_sum(float value, void* shared) {
  auto* of_warps = static_cast<float*>(shared);
  value = warp_sum(value);
  if (thread_index() % kWarpLanes == 0) of_warps[thread_index() / kWarpLanes] = value;
  barrier();
  return of_warps[0] + of_warps[1] + of_warps[2] + of_warps[3];
}
constexpr int kBlockSumBytes = kBlockThreads / kWarpLanes * sizeof(float);

/// Losses, norms' coefficients and optimisers, with a stride of the whole grid.
template <class Formula>
struct FormulaKernel {
  using Arguments = FormulaArguments<Formula>;
  static constexpr int kSharedBytes = kBlockSumBytes;

  static SCANSTAIN_DEVICE void run(const Arguments& a, void* shared) {
    float sum = 0;
    for (int i = global_index(); i < a.count; i += a.blocks * kBlockThreads) sum += a.formula(i);
    if (a.block_sums == nullptr) return;
    sum = block_sum(sum, shared);
    if (thread_index() == 0) store(a.block_sums + block_index(), sum);
  }
};

/// One block adds what the blocks of a formula found.
struct TotalKernel {
  using Arguments = TotalArguments;
  static constexpr int kSharedBytes = kBlockSumBytes;

  static SCANSTAIN_DEVICE void run(const Arguments& a, void* shared) {
    float sum = 0;
    for (int i = thread_index(); i < a.blocks; i += kBlockThreads) sum += load(a.block_sums + i);
    sum = block_sum(sum, shared);
    if (thread_index() == 0) store(a.total, load(a.total) + sum);
  }
};

/// The products of rows with rows. Lanes lie along them, so that their loads are neighbours.
struct RowProductsKernel {
  using Arguments = RowProductsArguments;
  static constexpr int kSharedBytes = 0, kSide = Arguments::kSide;

  static SCANSTAIN_DEVICE void run(const Arguments& a, void*) {
    const formulas::MatrixProduct& p = a.product;
    const int warp = global_index() / kWarpLanes, lane = thread_index() % kWarpLanes;
    const int top = warp / a.squares_across() * kSide, left = warp % a.squares_across() * kSide;
    float sums[kSide * kSide] = {};
    SCANSTAIN_UNROLL_8
    for (int k = lane; k < p.depth; k += kWarpLanes) {
      float rows[kSide], columns[kSide];
      SCANSTAIN_UNROLL
      for (int i = 0; i < kSide; ++i) {
        rows[i] = top + i < a.rows ? load(p.a + (top + i) * p.depth + k) : 0;
        columns[i] = left + i < p.columns ? load(p.b + (left + i) * p.depth + k) : 0;
      }
      SCANSTAIN_UNROLL
      for (int i = 0; i < kSide * kSide; ++i) sums[i] += rows[i / kSide] * columns[i % kSide];
    }
    SCANSTAIN_UNROLL
    for (int i = 0; i < kSide * kSide; ++i) {
      const float sum = warp_sum(sums[i]);
      const int row = top + i / kSide, column = left + i % kSide;
      if (lane == i && row < a.rows && column < p.columns)
        store(p.result + row * p.columns + column, p.finish(row, column, sum));
    }
  }
};

/// A thread takes a chunk. Padding stays zero.
struct TensorMapKernel {
  using Arguments = TensorMapArguments;
  static constexpr int kSharedBytes = 0;

  static SCANSTAIN_DEVICE void run(const Arguments& a, void*) {
    const int index = global_index();
    if (index >= a.total_chunks) return;
    const int pixel = index / a.chunks, first_channel = index % a.chunks * kChunkHalves;
    Floats8 first, second, result = {};
    unpack(load(as_chunks(a.a) + pixel * a.a_chunks + index % a.chunks), first);
    unpack(load(as_chunks(a.b) + index), second);
    if (a.map.adds) unpack(load(as_chunks(a.result) + index), result);
    const float share = a.map.factor_value();
    const int first_coefficient = pixel / a.image_pixels * a.map.image_coefficients;
    SCANSTAIN_UNROLL
    for (int i = 0; i < kChunkHalves; ++i)
      if (const int channel = first_channel + i; channel < a.channels)
        result[i] +=
            a.map(a.map.kind, share, first[i], second[i], first_coefficient + channel, pixel * a.channels + channel);
    store(as_chunks(a.result) + index, pack(result));
  }
};

/// A block takes two chunks of one slice.
struct SliceSumsKernel {
  using Arguments = SliceSumsArguments;
  static constexpr int kSharedBytes = ChannelTotals::kSharedBytes;

  static SCANSTAIN_DEVICE void run(const Arguments& a, void* shared) {
    const formulas::Slices& slices = a.slices;
    const int blocks_a_slice = (a.chunks + 1) / 2, slice = block_index() / blocks_a_slice;
    const int chunk = block_index() % blocks_a_slice * 2 + thread_index() % 2;
    const int first = slices.first_pixel(slice) * a.chunks + chunk;
    const ChannelTotals totals(as_chunks(a.a) + first, as_chunks(a.b) + first,
                               chunk < a.chunks ? slices.pixels(slice) : 0, a.chunks, a.centres_a, shared);
    if (thread_index() >= 2) return;
    SCANSTAIN_UNROLL
    for (int i = 0; i < kChunkHalves; ++i) {
      if (chunk * kChunkHalves + i >= slices.channels) continue;
      formulas::SliceSums& to = a.sums[slice * slices.channels + chunk * kChunkHalves + i];
      store(&to.centre, totals.centres[i]);
      store(&to.plain, totals.sums.plain[i]);
      store(&to.product, totals.sums.product[i]);
    }
  }
};

}  // namespace scanstain::gpu
