#pragma once

#include "cuda/kernels/tensor_access.h"

namespace scanstain::gpu {

/// For one chunk of channels over some pixels: the sums of a and of a x (b - centre). Even threads take one chunk and
/// odd threads the next, and all get their chunk's sums, added in a fixed order.
struct ChannelTotals {
  struct Sums {
    Floats8 plain, product;
  };
  static constexpr int kWarps = kBlockThreads / kWarpLanes, kPixelsAPass = kBlockThreads / 2;
  static constexpr int kSharedBytes = 2 * kWarps * sizeof(Sums);

  /// One of b's values, so that a large mean does not cancel a small variance.
  Floats8 centres = {};
  Sums sums = {};

  /// With `centres_a`, a is b, and is centred too.
  SCANSTAIN_DEVICE ChannelTotals(const Chunk* a, const Chunk* b, int pixels, int chunks, bool centres_a, void* shared) {
    if (pixels > 0) unpack(load(b + pixels / 3 * chunks), centres);
    SCANSTAIN_UNROLL_8
    for (int pixel = thread_index() / 2; pixel < pixels; pixel += kPixelsAPass) {
      Floats8 first = {}, second;
      unpack(load(b + pixel * chunks), second);
      if (!centres_a) unpack(load(a + pixel * chunks), first);
      SCANSTAIN_UNROLL
      for (int i = 0; i < kChunkHalves; ++i) {
        const float centred = second[i] - centres[i], value = centres_a ? centred : first[i];
        sums.plain[i] += value;
        sums.product[i] += value * centred;
      }
    }
    reduce(static_cast<Sums*>(shared));
  }

  SCANSTAIN_DEVICE void reduce(Sums* of_warps) {
    const int lane = thread_index() % kWarpLanes;
    SCANSTAIN_UNROLL
    for (int i = 0; i < kChunkHalves; ++i) {
      SCANSTAIN_UNROLL
      for (int mask = 2; mask < kWarpLanes; mask *= 2) {
        sums.plain[i] += shuffle_xor(sums.plain[i], mask);
        sums.product[i] += shuffle_xor(sums.product[i], mask);
      }
    }
    if (lane < 2) of_warps[thread_index() / kWarpLanes * 2 + lane] = sums;
    barrier();
    sums = {};
    for (int warp = 0; warp < kWarps; ++warp) {
      SCANSTAIN_UNROLL
      for (int i = 0; i < kChunkHalves; ++i) {
        sums.plain[i] += of_warps[2 * warp + lane % 2].plain[i];
        sums.product[i] += of_warps[2 * warp + lane % 2].product[i];
      }
    }
  }
};

/// Neighbouring threads take neighbouring chunks, so that every 32-byte sector of memory is used whole.
struct InstanceNormKernel {
  using Arguments = InstanceNormArguments;
  static constexpr int kSharedBytes = ChannelTotals::kSharedBytes;

  static SCANSTAIN_DEVICE void run(const Arguments& a, void* shared) {
    const int blocks_an_image = (a.chunks + 1) / 2;
    const int chunk = block_index() % blocks_an_image * 2 + thread_index() % 2;
    const int pixels = chunk < a.chunks ? a.pixels : 0;
    Chunk* data = as_chunks(a.data) + block_index() / blocks_an_image * a.pixels * a.chunks + chunk;
    const ChannelTotals totals(data, data, pixels, a.chunks, true, shared);
    Floats8 means, scales, values;
    SCANSTAIN_UNROLL
    for (int i = 0; i < kChunkHalves; ++i) {
      const float share = 1 / static_cast<float>(a.pixels), offset = totals.sums.plain[i] * share;
      scales[i] = 1 / sqrtf(fmaxf(0, totals.sums.product[i] * share - offset * offset) + a.epsilon);
      means[i] = totals.centres[i] + offset;
    }
    for (int pixel = thread_index() / 2; pixel < pixels; pixel += ChannelTotals::kPixelsAPass) {
      unpack(load(data + pixel * a.chunks), values);
      SCANSTAIN_UNROLL
      for (int i = 0; i < kChunkHalves; ++i) values[i] = (values[i] - means[i]) * scales[i];
      store(data + pixel * a.chunks, pack(values));
    }
  }
};

}  // namespace scanstain::gpu
