#pragma once

#include "cuda/kernels/tensor_access.h"

namespace scanstain::gpu {

/// Calls `use(stage)` for each step, while `copy(stage)` has started the copies for the next `kStages` - 1.
template <int kStages, class Stage, class Copy, class Use>
SCANSTAIN_DEVICE void run_steps(Stage* stages, int steps, const Copy& copy, const Use& use) {
  // Every step commits a group, even an empty one, so that a fixed count of pending groups means "this step is in".
  for (int step = 0; step < kStages - 1; ++step) {
    if (step < steps) copy(stages[step]);
    commit_copies();
  }
  for (int step = 0; step < steps; ++step) {
    wait_for_copies<kStages - 2>();
    barrier();  // everyone's copies for this step are in, and everyone is done with the stage that is refilled next
    if (step + kStages - 1 < steps) copy(stages[(step + kStages - 1) % kStages]);
    commit_copies();
    use(stages[step % kStages]);
  }
}

/// The main loop of a convolution and of both its gradients, on tensor cores. A block computes 128 rows by `kColumns`,
/// 32 deep a step, while the copies for the next three steps are in flight.
template <int kColumns>
struct Gemm {
  static constexpr int kStages = 4;
  static constexpr int kWarpsAcross = kColumns == 128 ? 2 : 1, kWarpsDown = kBlockThreads / kWarpLanes / kWarpsAcross;
  static constexpr int kWarpRows = kTileRows / kWarpsDown, kWarpColumns = kColumns / kWarpsAcross;
  static constexpr int kRowTiles = kWarpRows / 16, kGroups = kWarpColumns / kGroupColumns;
  /// In a pass, the block copies a square of 32 x 32 values: one chunk for each thread.
  static constexpr int kLinesAPass = kBlockThreads / kStepChunks;

  /// Lines of 64 bytes. The swizzle spreads the eight lines of a matrix over all banks.
  template <int kLines>
  struct SharedTile {
    Chunk chunks[kLines * kStepChunks];
    SCANSTAIN_DEVICE Chunk* at(int line, int chunk) { return &chunks[line * kStepChunks + (chunk ^ (line >> 1 & 3))]; }
    /// Where this thread copies to.
    SCANSTAIN_DEVICE Chunk* own(int pass) {
      return at(pass * kLinesAPass + thread_index() / kStepChunks, thread_index() % kStepChunks);
    }
    /// The 8 x 8 matrix from `first` across and `depth` deep, of which each lane names a line. The depth runs along
    /// the lines, or with `kTransposed` down each square.
    template <bool kTransposed>
    SCANSTAIN_DEVICE Chunk matrices(int first, int depth) {
      const int line = thread_index() % 8;
      if constexpr (kTransposed)
        return load_transposed_matrices(at(first / 32 * 32 + depth + line, first % 32 / kChunkHalves));
      else
        return load_matrices(at(first + line, depth / kChunkHalves));
    }
  };
  struct Stage {
    SharedTile<kTileRows> rows;
    SharedTile<kColumns> columns;
  };
  static constexpr int kSharedBytes = kStages * sizeof(Stage);

  using Sums = float[kRowTiles][kGroups][4][4];

  static SCANSTAIN_DEVICE int warp_first_row() { return thread_index() / kWarpLanes / kWarpsAcross * kWarpRows; }
  static SCANSTAIN_DEVICE int warp_first_column() { return thread_index() / kWarpLanes % kWarpsAcross * kWarpColumns; }

  template <bool kTransposed>
  static SCANSTAIN_DEVICE void multiply_step(Stage& stage, uint32_t slopes, Sums& sums) {
    const int low = thread_index() / 8 % 2 * 8, high = thread_index() / 16 % 2 * 8;  // which of the four matrices
    SCANSTAIN_UNROLL
    for (int depth = 0; depth < kStepChunks * kChunkHalves; depth += 16) {
      Chunk rows[kRowTiles];
      SCANSTAIN_UNROLL
      for (int tile = 0; tile < kRowTiles; ++tile)
        rows[tile] = activate(
            stage.rows.template matrices<kTransposed>(warp_first_row() + 16 * tile + low, depth + high), slopes);
      SCANSTAIN_UNROLL
      for (int pair = 0; pair < 2 * kGroups; ++pair) {
        const Chunk columns =
            stage.columns.template matrices<kTransposed>(warp_first_column() + 16 * pair + high, depth + low);
        SCANSTAIN_UNROLL
        for (int tile = 0; tile < kRowTiles; ++tile) multiply_pair(sums[tile][pair / 2], pair % 2, rows[tile], columns);
      }
    }
  }

  /// `loader.copy_step(arguments, stage)` starts the next step's copies. The rows pass through a leaky ReLU.
  template <bool kTransposed, class Loader, class Arguments>
  static SCANSTAIN_DEVICE void multiply(const Arguments& a, Loader& loader, int steps, void* shared, Sums& sums) {
    const uint32_t slopes = pack_halves(a.sources.slope, a.sources.slope);
    run_steps<kStages>(
        static_cast<Stage*>(shared), steps, [&](Stage& stage) { loader.copy_step(a, stage); },
        [&](Stage& stage) { multiply_step<kTransposed>(stage, slopes, sums); });
  }

  /// A block's share of the work. Blocks that read the same pixels are neighbours, and so meet in the L2 cache.
  struct Share {
    int first_row, first_column, phase, split, first_step, steps;

    SCANSTAIN_DEVICE explicit Share(const Tiling& tiling) {
      int index = block_index();
      first_column = index % tiling.column_tiles * kColumns;
      index /= tiling.column_tiles;
      phase = index % tiling.phases;
      index /= tiling.phases;
      split = index % tiling.splits;
      first_row = index / tiling.splits * kTileRows;
      first_step = tiling.steps * split / tiling.splits;
      steps = tiling.steps * (split + 1) / tiling.splits - first_step;
    }

    /// A lane has one row of each eight of its warp's, and in it one chunk of each group of columns.
    SCANSTAIN_DEVICE int row(int eighth) const {
      return first_row + warp_first_row() + 8 * eighth + thread_index() % kWarpLanes / 4;
    }
    SCANSTAIN_DEVICE int chunk(int group) const {
      return (first_column + warp_first_column() + group * kGroupColumns) / kChunkHalves + thread_index() % 4;
    }
  };
};

/// The input pixel under a grid position's first tap.
SCANSTAIN_DEVICE GridPosition first_tap(const Sweep& sweep, int row, int phase) {
  GridPosition position(row, sweep.height, sweep.width);
  position.y = position.y * sweep.stride - sweep.padding + phase / 2;
  position.x = position.x * sweep.stride - sweep.padding + phase % 2;
  return position;
}

/// Lines are counted through all images.
SCANSTAIN_DEVICE int output_pixel(const Sweep& sweep, int line, int x, int phase, int phases) {
  return phases == 1 ? line * sweep.width + x : (2 * line + phase / 2) * 2 * sweep.width + 2 * x + phase % 2;
}
SCANSTAIN_DEVICE int output_pixel(const Sweep& sweep, int row, int phase, int phases) {
  return phases == 1 ? row : output_pixel(sweep, row / sweep.width, row % sweep.width, phase, phases);
}

}  // namespace scanstain::gpu
