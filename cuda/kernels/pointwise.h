#pragma once

#include "cuda/kernels/tensor_access.h"

namespace scanstain::gpu {

/// Finishes a convolution whose depth was split between blocks, always adding in the same order.
struct SumSplitsKernel {
  using Arguments = SumSplitsArguments;
  static constexpr int kSharedBytes = 0;

  static SCANSTAIN_DEVICE void run(const Arguments& a, void*) {
    const int index = global_index();
    if (index >= a.total_chunks) return;
    Floats8 values = {};
    SCANSTAIN_UNROLL_8
    for (int64_t split = 0; split < a.splits; ++split)
      add_floats(a.split_sums + (split * a.total_chunks + index) * kChunkHalves, values);
    write_chunk(a.destination, index / a.destination.chunks, index % a.destination.chunks, values);
  }
};

struct ImportKernel {
  using Arguments = ConversionArguments;
  static constexpr int kSharedBytes = 0;

  static SCANSTAIN_DEVICE void run(const Arguments& a, void*) {
    const int index = global_index();
    if (index >= a.count) return;
    Floats8 values;
    SCANSTAIN_UNROLL
    for (int i = 0; i < kChunkHalves; ++i) {
      const int channel = index % a.chunks * kChunkHalves + i;
      values[i] = channel < a.floats.channels ? read_scaled(a.floats, index / a.chunks, channel) : 0;
    }
    store(as_chunks(a.halves) + index, pack(values));
  }
};

struct ExportKernel {
  using Arguments = ConversionArguments;
  static constexpr int kSharedBytes = 0;

  static SCANSTAIN_DEVICE void run(const Arguments& a, void*) {
    const int index = global_index();
    if (index >= a.count) return;
    const int64_t pixel = index / a.floats.channels, channel = index % a.floats.channels;
    store(a.floats.data + pixel * a.floats.pixel_stride + channel,
          low_half(load(a.halves + pixel * a.chunks * kChunkHalves + channel)));
  }
};

struct JoinKernel {
  using Arguments = JoinArguments;
  static constexpr int kSharedBytes = 0;

  static SCANSTAIN_DEVICE void run(const Arguments& a, void*) {
    const int index = global_index();
    if (index >= a.total_chunks) return;
    const int pixel = index / a.sources.chunks, chunk = index % a.sources.chunks;
    Floats8 values;
    unpack(activate(load(SourceChunk(a.sources, chunk).at(pixel)), pack_halves(a.sources.slope, a.sources.slope)),
           values);
    write_chunk(a.destination, pixel, chunk, values);
  }
};

}  // namespace scanstain::gpu
