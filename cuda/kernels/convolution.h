#pragma once

#include "cuda/kernels/tensor_access.h"

namespace scanstain::gpu {

/// Implicit GEMM on tensor cores. A block computes 128 pixels by `kColumns` channels, 32 deep a step, while the copies
/// for the next three steps are in flight. A pixel's sum has the same order wherever in the batch it lies.
template <int kColumns>
struct ConvolutionKernel {
  using Arguments = ConvolutionArguments;
  static constexpr int kStages = 4;
  static constexpr int kWarpsAcross = kColumns == 128 ? 2 : 1, kWarpsDown = kBlockThreads / kWarpLanes / kWarpsAcross;
  static constexpr int kWarpRows = kTileRows / kWarpsDown, kWarpColumns = kColumns / kWarpsAcross;
  static constexpr int kRowTiles = kWarpRows / 16, kGroups = kWarpColumns / kGroupColumns;
  static constexpr int kRowsAPass = kBlockThreads / kStepChunks;

  /// Rows of 64 bytes. The swizzle spreads the eight rows of a matrix over all banks.
  template <int kRows>
  struct SharedTile {
    Chunk chunks[kRows * kStepChunks];
    SCANSTAIN_DEVICE Chunk* at(int row, int chunk) { return &chunks[row * kStepChunks + (chunk ^ (row >> 1 & 3))]; }
  };
  struct Stage {
    SharedTile<kTileRows> inputs;
    SharedTile<kColumns> weights;
  };
  static constexpr int kSharedBytes = kStages * sizeof(Stage);

  using Sums = float[kRowTiles][kGroups][4][4];

  /// A block's share of the work. Blocks that read the same pixels are neighbours, and so meet in the L2 cache.
  struct Share {
    int first_row, first_column, phase, split, first_step, steps;

    SCANSTAIN_DEVICE explicit Share(const Arguments& a) {
      int index = block_index();
      first_column = index % a.column_tiles * kColumns;
      index /= a.column_tiles;
      phase = index % a.phases;
      index /= a.phases;
      split = index % a.splits;
      first_row = index / a.splits * kTileRows;
      first_step = a.steps * split / a.splits;
      steps = a.steps * (split + 1) / a.splits - first_step;
    }
  };

  /// Each thread copies the same chunk of a step for a few rows, and walks through the taps and joined channels.
  struct Loader {
    static constexpr int kPasses = kTileRows / kRowsAPass;
    int corner_pixels[kPasses];
    uint32_t inside_masks[kPasses];  // a bit for each tap
    int tap_y, tap_x, chunk;
    const Chunk* weights;

    SCANSTAIN_DEVICE Loader(const Arguments& a, const Share& share) {
      SCANSTAIN_UNROLL
      for (int pass = 0; pass < kPasses; ++pass) {
        const int row = share.first_row + pass * kRowsAPass + thread_index() / kStepChunks;
        const GridPosition position(row, a.grid_height, a.grid_width);
        const int y = position.y * a.stride - a.padding + share.phase / 2;
        const int x = position.x * a.stride - a.padding + share.phase % 2;
        corner_pixels[pass] = (position.image * a.sources.height + y) * a.sources.width + x;
        inside_masks[pass] = 0;
        SCANSTAIN_UNROLL
        for (int tap = 0; tap < 16; ++tap)
          if (row < a.rows && tap / 4 < a.taps &&
              is_inside(y + tap / 4, x + tap % 4, a.sources.height, a.sources.width))
            inside_masks[pass] |= 1U << tap;
      }
      const int depth = share.first_step * kStepChunks + thread_index() % kStepChunks;
      chunk = depth % a.sources.chunks;
      tap_x = depth / a.sources.chunks % a.taps;
      tap_y = depth / a.sources.chunks / a.taps;
      const int first_weight_row = (share.phase * a.steps + share.first_step) * a.column_tiles * kColumns;
      weights = as_chunks(a.weights) + (first_weight_row + share.first_column) * kStepChunks + thread_index();
    }

    SCANSTAIN_DEVICE void copy_step(const Arguments& a, Stage& stage) {
      const int row = thread_index() / kStepChunks, column = thread_index() % kStepChunks;
      const SourceChunk source(a.sources, chunk);
      const int tap_offset = tap_y * a.sources.width + tap_x;
      SCANSTAIN_UNROLL
      for (int pass = 0; pass < kPasses; ++pass) {
        const bool valid = (inside_masks[pass] >> (tap_y * 4 + tap_x) & 1) != 0;
        copy_async(stage.inputs.at(pass * kRowsAPass + row, column),
                   source.at(valid ? corner_pixels[pass] + tap_offset : 0), valid);
      }
      SCANSTAIN_UNROLL
      for (int pass = 0; pass < kColumns / kRowsAPass; ++pass)
        copy_async(stage.weights.at(pass * kRowsAPass + row, column), weights + pass * kBlockThreads, true);
      weights += a.column_tiles * kColumns * kStepChunks;
      for (chunk += kStepChunks; chunk >= a.sources.chunks; chunk -= a.sources.chunks)
        if (++tap_x == a.taps) tap_x = 0, ++tap_y;
    }
  };

  static SCANSTAIN_DEVICE int warp_first_row() { return thread_index() / kWarpLanes / kWarpsAcross * kWarpRows; }
  static SCANSTAIN_DEVICE int warp_first_column() { return thread_index() / kWarpLanes % kWarpsAcross * kWarpColumns; }

  static SCANSTAIN_DEVICE void multiply_step(Stage& stage, uint32_t slopes, Sums& sums) {
    const int lane = thread_index() % kWarpLanes;
    SCANSTAIN_UNROLL
    for (int chunk = 0; chunk < kStepChunks; chunk += 2) {
      Chunk inputs[kRowTiles];
      SCANSTAIN_UNROLL
      for (int tile = 0; tile < kRowTiles; ++tile)
        inputs[tile] = activate(
            load_matrices(stage.inputs.at(warp_first_row() + 16 * tile + lane % 16, chunk + lane / 16)), slopes);
      SCANSTAIN_UNROLL
      for (int pair = 0; pair < 2 * kGroups; ++pair) {
        const Chunk weights = load_matrices(
            stage.weights.at(warp_first_column() + 16 * pair + lane / 16 * 8 + lane % 8, chunk + lane / 8 % 2));
        SCANSTAIN_UNROLL
        for (int tile = 0; tile < kRowTiles; ++tile) {
          multiply_add(sums[tile][pair / 2][pair % 2 * 2], inputs[tile], weights.words[0], weights.words[1]);
          multiply_add(sums[tile][pair / 2][pair % 2 * 2 + 1], inputs[tile], weights.words[2], weights.words[3]);
        }
      }
    }
  }

  static SCANSTAIN_DEVICE void write_results(const Arguments& a, const Share& share, const Sums& sums) {
    const int lane = thread_index() % kWarpLanes;
    SCANSTAIN_UNROLL
    for (int eighth = 0; eighth < 2 * kRowTiles; ++eighth) {
      const int row = share.first_row + warp_first_row() + 8 * eighth + lane / 4;
      if (row >= a.rows) continue;
      const int line = row / a.grid_width, x = row % a.grid_width;
      const int pixel = a.phases == 1 ? row : (2 * line + share.phase / 2) * 2 * a.grid_width + 2 * x + share.phase % 2;
      SCANSTAIN_UNROLL
      for (int group = 0; group < kGroups; ++group) {
        const int chunk = (share.first_column + warp_first_column() + group * kGroupColumns) / kChunkHalves + lane % 4;
        if (chunk >= a.destination.chunks) continue;
        Floats8 values;
        collect_chunk(sums[eighth / 2][group], eighth % 2, values);
        if (a.splits == 1) {
          write_chunk(a.destination, pixel, chunk, values);
          continue;
        }
        FloatQuad* quads = reinterpret_cast<FloatQuad*>(a.split_sums) +
                           2 * ((share.split * a.rows * a.phases + pixel) * a.destination.chunks + chunk);
        store(quads, {{values[0], values[1], values[2], values[3]}});
        store(quads + 1, {{values[4], values[5], values[6], values[7]}});
      }
    }
  }

  static SCANSTAIN_DEVICE void run(const Arguments& a, void* shared) {
    auto* stages = static_cast<Stage*>(shared);
    const Share share(a);
    Loader loader(a, share);
    const uint32_t slopes = pack_halves(a.sources.slope, a.sources.slope);
    Sums sums = {};
    // Every step commits a group, even an empty one, so that a fixed count of pending groups means "this step is in".
    for (int step = 0; step < kStages - 1; ++step) {
      if (step < share.steps) loader.copy_step(a, stages[step]);
      commit_copies();
    }
    for (int step = 0; step < share.steps; ++step) {
      wait_for_copies<kStages - 2>();
      barrier();  // everyone's copies for this step are in, and everyone is done with the stage that is refilled next
      if (step + kStages - 1 < share.steps) loader.copy_step(a, stages[(step + kStages - 1) % kStages]);
      commit_copies();
      multiply_step(stages[step % kStages], slopes, sums);
    }
    write_results(a, share, sums);
  }
};

}  // namespace scanstain::gpu
