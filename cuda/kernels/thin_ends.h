#pragma once

#include "cuda/kernels/tensor_access.h"

// A network's first and last layers have too few channels to fill a GEMM tile, and are bound by memory. These kernels
// load their fragments straight from global memory, 16 rows to a warp, and read or write float32 themselves.
namespace scanstain::gpu {

/// The upper of a lane's two rows; the lower is 8 further on.
SCANSTAIN_DEVICE int thin_row() {
  return block_index() * kThinBlockRows + thread_index() / kWarpLanes * 16 + thread_index() % kWarpLanes / 4;
}

/// The 16 taps of a source channel are the depth of one multiplication. It also normalises the slide's intensities.
struct ThinInputKernel {
  using Arguments = ThinInputArguments;
  static constexpr int kSharedBytes = 0;

  static SCANSTAIN_DEVICE Chunk gather_taps(const Arguments& a, int channel) {
    const int quarter = thread_index() % 4;
    Chunk taps;
    SCANSTAIN_UNROLL
    for (int word = 0; word < 4; ++word) {
      const int row = thin_row() + word % 2 * 8;
      const GridPosition position(row, a.height / 2, a.width / 2);
      const int y = 2 * position.y - 1 + quarter / 2 + word / 2 * 2;
      float values[2] = {0, 0};
      SCANSTAIN_UNROLL
      for (int i = 0; i < 2; ++i) {
        const int x = 2 * position.x - 1 + quarter % 2 * 2 + i;
        if (row < a.rows && is_inside(y, x, a.height, a.width))
          values[i] = read_scaled(a.source, (position.image * a.height + y) * a.width + x, channel);
      }
      taps.words[word] = pack_halves(values[0], values[1]);
    }
    return activate(taps, pack_halves(a.slope, a.slope));
  }

  static SCANSTAIN_DEVICE void run(const Arguments& a, void*) {
    const int lane = thread_index() % kWarpLanes;
    Chunk taps[kMostThinInputs] = {};
    SCANSTAIN_UNROLL
    for (int channel = 0; channel < kMostThinInputs; ++channel)
      if (channel < a.source.channels) taps[channel] = gather_taps(a, channel);
    const uint32_t* weights = reinterpret_cast<const uint32_t*>(a.weights) + lane / 4 * 8 + lane % 4;
    for (int first_chunk = 0; first_chunk < a.destination.chunks; first_chunk += kGroupColumns / kChunkHalves) {
      float sums[4][4] = {};
      SCANSTAIN_UNROLL
      for (int channel = 0; channel < kMostThinInputs; ++channel) {
        if (channel >= a.source.channels) break;
        SCANSTAIN_UNROLL
        for (int tile = 0; tile < 4; ++tile, weights += 64)
          multiply_add(sums[tile], taps[channel], load(weights), load(weights + 4));
      }
      SCANSTAIN_UNROLL
      for (int row_half = 0; row_half < 2; ++row_half) {
        const int row = thin_row() + 8 * row_half, chunk = first_chunk + lane % 4;
        Floats8 values;
        collect_chunk(sums, row_half, values);
        if (row < a.rows && chunk < a.destination.chunks) write_chunk(a.destination, row, chunk, values);
      }
    }
  }
};

/// Four output phases of two channels are the eight columns of one multiplication. The order of depth does not matter
/// as long as inputs and weights agree, so a lane's whole chunk feeds two multiplications.
struct ThinOutputKernel {
  using Arguments = ThinOutputArguments;
  static constexpr int kSharedBytes = 0;

  static SCANSTAIN_DEVICE void run(const Arguments& a, void*) {
    const int lane = thread_index() % kWarpLanes, height = a.sources.height, width = a.sources.width;
    const GridPosition corners[2] = {{thin_row(), height + 1, width + 1}, {thin_row() + 8, height + 1, width + 1}};
    const uint32_t slopes = pack_halves(a.sources.slope, a.sources.slope);
    const Chunk* next_weights = as_chunks(a.weights) + lane;
    float sums[4] = {};
    for (int tap = 0; tap < 4; ++tap) {
      for (int first_chunk = 0; first_chunk < a.sources.chunks;
           first_chunk += kStepChunks, next_weights += kWarpLanes) {
        const int chunk = first_chunk + lane % 4;
        Chunk inputs[2] = {};
        SCANSTAIN_UNROLL
        for (int i = 0; i < 2; ++i) {
          const int y = corners[i].y - 1 + tap / 2, x = corners[i].x - 1 + tap % 2;
          if (thin_row() + 8 * i < a.rows && chunk < a.sources.chunks && is_inside(y, x, height, width))
            inputs[i] =
                activate(load(SourceChunk(a.sources, chunk).at((corners[i].image * height + y) * width + x)), slopes);
        }
        const Chunk weights = load(next_weights);
        SCANSTAIN_UNROLL
        for (int word = 0; word < 4; word += 2)
          multiply_add(
              sums,
              {{inputs[0].words[word], inputs[1].words[word], inputs[0].words[word + 1], inputs[1].words[word + 1]}},
              weights.words[word], weights.words[word + 1]);
      }
    }
    const int phase = lane % 4;
    SCANSTAIN_UNROLL
    for (int i = 0; i < 4; ++i) {
      const GridPosition& corner = corners[i / 2];
      const int y = 2 * corner.y - 1 + phase / 2, x = 2 * corner.x - 1 + phase % 2, channel = i % 2;
      if (thin_row() + i / 2 * 8 >= a.rows || channel >= a.destination.channels ||
          !is_inside(y, x, 2 * height, 2 * width))
        continue;
      const float value = sums[i] + load(a.shifts + channel);
      const int64_t pixel = (corner.image * 2 * height + y) * 2 * width + x;
      store(a.destination.data + pixel * a.destination.pixel_stride + channel, a.tanh ? tanhf(value) : value);
    }
  }
};

}  // namespace scanstain::gpu
