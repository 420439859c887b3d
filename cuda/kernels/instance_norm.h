#pragma once

#include "cuda/kernels/tensor_access.h"

namespace scanstain::gpu {

/// Even and odd threads take one chunk each, a 32-byte sector between them, and stride over the image's pixels.
struct InstanceNormKernel {
  using Arguments = InstanceNormArguments;
  static constexpr int kWarps = kBlockThreads / kWarpLanes, kPixelsAPass = kBlockThreads / 2;
  struct Totals {
    Floats8 sums, squares;
  };
  static constexpr int kSharedBytes = 2 * kWarps * sizeof(Totals);

  /// Sums over the threads of the same parity, in a fixed order.
  static SCANSTAIN_DEVICE void reduce(Totals& totals, Totals* of_warps) {
    const int lane = thread_index() % kWarpLanes;
    SCANSTAIN_UNROLL
    for (int i = 0; i < kChunkHalves; ++i) {
      SCANSTAIN_UNROLL
      for (int mask = 2; mask < kWarpLanes; mask *= 2) {
        totals.sums[i] += shuffle_xor(totals.sums[i], mask);
        totals.squares[i] += shuffle_xor(totals.squares[i], mask);
      }
    }
    if (lane < 2) of_warps[thread_index() / kWarpLanes * 2 + lane] = totals;
    barrier();
    totals = {};
    for (int warp = 0; warp < kWarps; ++warp) {
      SCANSTAIN_UNROLL
      for (int i = 0; i < kChunkHalves; ++i) {
        totals.sums[i] += of_warps[2 * warp + lane % 2].sums[i];
        totals.squares[i] += of_warps[2 * warp + lane % 2].squares[i];
      }
    }
  }

  static SCANSTAIN_DEVICE void run(const Arguments& a, void* shared) {
    const int blocks_an_image = (a.chunks + 1) / 2;
    const int chunk = block_index() % blocks_an_image * 2 + thread_index() % 2;
    const int pixels = chunk < a.chunks ? a.pixels : 0;
    Chunk* data = as_chunks(a.data) + block_index() / blocks_an_image * a.pixels * a.chunks + chunk;
    // Sums are taken about one of the values, so that a large mean does not cancel a small variance.
    Floats8 centres = {}, values;
    if (pixels > 0) unpack(load(data + pixels / 3 * a.chunks), centres);
    Totals totals = {};
    for (int pixel = thread_index() / 2; pixel < pixels; pixel += kPixelsAPass) {
      unpack(load(data + pixel * a.chunks), values);
      SCANSTAIN_UNROLL
      for (int i = 0; i < kChunkHalves; ++i) {
        totals.sums[i] += values[i] - centres[i];
        totals.squares[i] += (values[i] - centres[i]) * (values[i] - centres[i]);
      }
    }
    reduce(totals, static_cast<Totals*>(shared));
    Floats8 scales;
    SCANSTAIN_UNROLL
    for (int i = 0; i < kChunkHalves; ++i) {
      const float share = 1 / static_cast<float>(a.pixels), offset = totals.sums[i] * share;
      scales[i] = 1 / sqrtf(fmaxf(0, totals.squares[i] * share - offset * offset) + a.epsilon);
      centres[i] += offset;
    }
    for (int pixel = thread_index() / 2; pixel < pixels; pixel += kPixelsAPass) {
      unpack(load(data + pixel * a.chunks), values);
      SCANSTAIN_UNROLL
      for (int i = 0; i < kChunkHalves; ++i) values[i] = (values[i] - centres[i]) * scales[i];
      store(data + pixel * a.chunks, pack(values));
    }
  }
};

}  // namespace scanstain::gpu
