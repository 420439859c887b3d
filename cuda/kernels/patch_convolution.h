#pragma once

#include "cuda/kernels/gemm.h"

namespace scanstain::gpu {

/// A convolution of a large map. A block takes 16 x 16 pixels of the sweep and copies their surroundings once, where
/// the implicit GEMM copies them again for each tap. A step is 16 channels, and `kTaps` x `kTaps` multiplications.
/// A 4 x 4 kernel is four 2 x 2 parts: its quarters, or with stride 2 its four parities.
template <int kTaps, int kColumns>
struct PatchKernel {
  using Arguments = ConvolutionArguments;
  static constexpr int kSide = kPatchSide + kTaps - 1, kWarpLines = kPatchSide / (kBlockThreads / kWarpLanes);
  static constexpr int kGroups = kColumns / kGroupColumns, kStages = kTaps == 2 ? 3 : 2;

  /// Each of the step's two chunks has a plane, so that any eight neighbours cover all banks. The planes lie half a
  /// round of the banks apart, since neighbouring threads copy to both.
  struct Stage {
    Chunk pixels[2][(kSide * kSide + 3) / 8 * 8 + 4];
    Chunk weights[kTaps * kTaps][2][kColumns];
  };
  static constexpr int kSharedBytes = kStages * sizeof(Stage);

  using Sums = float[kWarpLines][kGroups][4][4];

  /// Blocks that read the same pixels are neighbours, and so meet in the L2 cache.
  struct Share {
    int first_column, phase, image, top, left;

    SCANSTAIN_DEVICE explicit Share(const Arguments& a) {
      const int index = block_index() / a.tiling.column_tiles;
      const GridPosition patch(index / a.tiling.phases, patches_along(a.sweep.height), patches_along(a.sweep.width));
      first_column = block_index() % a.tiling.column_tiles * kColumns;
      phase = index % a.tiling.phases;
      image = patch.image, top = patch.y * kPatchSide, left = patch.x * kPatchSide;
    }
  };

  struct Loader {
    static constexpr int kPixelsAPass = kBlockThreads / 2, kPasses = (kSide * kSide - 1) / kPixelsAPass + 1;
    int pixels[kPasses];
    uint32_t inside_mask = 0;  // a byte for each part, with a bit for each pass
    int first_chunk = 0, part = 0;
    const Chunk* weights;

    /// Where a part starts in the kernel.
    static SCANSTAIN_DEVICE int part_y(const Arguments& a, int part) { return part / 2 * (3 - a.sweep.stride); }
    static SCANSTAIN_DEVICE int part_x(const Arguments& a, int part) { return part % 2 * (3 - a.sweep.stride); }

    SCANSTAIN_DEVICE Loader(const Arguments& a, const Share& share) {
      SCANSTAIN_UNROLL
      for (int pass = 0; pass < kPasses; ++pass) {
        const int place = pass * kPixelsAPass + thread_index() / 2;
        const int y = (share.top + place / kSide) * a.sweep.stride - a.sweep.padding + share.phase / 2;
        const int x = (share.left + place % kSide) * a.sweep.stride - a.sweep.padding + share.phase % 2;
        pixels[pass] = (share.image * a.sources.height + y) * a.sources.width + x;
        SCANSTAIN_UNROLL
        for (int each = 0; each < (kTaps == 2 ? 4 : 1); ++each)
          if (is_inside(y + part_y(a, each), x + part_x(a, each), a.sources.height, a.sources.width))
            inside_mask |= 1U << (8 * each + pass);
      }
      weights = as_chunks(a.weights) + share.phase * a.tiling.steps * kStepChunks * a.weight_columns +
                share.first_column + thread_index() % kColumns;
    }

    SCANSTAIN_DEVICE void copy_pixels(const Arguments& a, Stage& stage) const {
      const int chunk = first_chunk + thread_index() % 2, offset = part_y(a, part) * a.sources.width + part_x(a, part);
      const uint32_t inside = chunk < a.sources.chunks ? inside_mask >> 8 * part : 0;
      const SourceChunk source(a.sources, chunk < a.sources.chunks ? chunk : 0);
      SCANSTAIN_UNROLL
      for (int pass = 0; pass < kPasses; ++pass) {
        const int place = pass * kPixelsAPass + thread_index() / 2;
        const bool valid = (inside >> pass & 1) != 0;
        if (pass + 1 < kPasses || place < kSide * kSide)
          copy_async(&stage.pixels[thread_index() % 2][place], source.at(valid ? pixels[pass] + offset : 0), valid);
      }
    }

    SCANSTAIN_DEVICE void copy_weights(const Arguments& a, Stage& stage) const {
      const int half = thread_index() / kColumns;
      if (half >= 2) return;
      const bool valid = first_chunk + half < a.sources.chunks;
      SCANSTAIN_UNROLL
      for (int tap = 0; tap < kTaps * kTaps; ++tap) {
        const int y = tap / kTaps * a.sweep.stride + part_y(a, part),
                  x = tap % kTaps * a.sweep.stride + part_x(a, part);
        const int depth = (y * a.sweep.taps + x) * a.sources.chunks + (valid ? first_chunk + half : 0);
        copy_async(&stage.weights[tap][half][thread_index() % kColumns], weights + depth * a.weight_columns, valid);
      }
    }

    SCANSTAIN_DEVICE void copy_step(const Arguments& a, Stage& stage) {
      copy_pixels(a, stage);
      copy_weights(a, stage);
      first_chunk += 2;
      if (first_chunk >= a.sources.chunks) first_chunk = 0, ++part;
    }
  };

  /// A warp has four lines of the patch, and reads each line of pixels once for all the taps above each other.
  static SCANSTAIN_DEVICE void multiply_step(const Stage& stage, uint32_t slopes, Sums& sums) {
    const int lane = thread_index() % kWarpLanes;
    const Chunk* corner = &stage.pixels[lane / 16][thread_index() / kWarpLanes * kWarpLines * kSide + lane % 16];
    SCANSTAIN_UNROLL
    for (int x = 0; x < kTaps; ++x) {
      Chunk lines[kWarpLines + kTaps - 1];
      SCANSTAIN_UNROLL
      for (int line = 0; line < kWarpLines + kTaps - 1; ++line)
        lines[line] = activate(load_matrices(corner + line * kSide + x), slopes);
      SCANSTAIN_UNROLL
      for (int y = 0; y < kTaps; ++y) {
        SCANSTAIN_UNROLL
        for (int pair = 0; pair < 2 * kGroups; ++pair) {
          const Chunk columns =
              load_matrices(&stage.weights[y * kTaps + x][lane / 8 % 2][16 * pair + lane / 16 * 8 + lane % 8]);
          SCANSTAIN_UNROLL
          for (int line = 0; line < kWarpLines; ++line)
            multiply_pair(sums[line][pair / 2], pair % 2, lines[line + y], columns);
        }
      }
    }
  }

  static SCANSTAIN_DEVICE void run(const Arguments& a, void* shared) {
    const Share share(a);
    Loader loader(a, share);
    Sums sums = {};
    const uint32_t slopes = pack_halves(a.sources.slope, a.sources.slope);
    run_steps<kStages>(
        static_cast<Stage*>(shared), (a.sources.chunks + 1) / 2 * (a.sweep.taps == 4 ? 4 : 1),
        [&](Stage& stage) { loader.copy_step(a, stage); }, [&](Stage& stage) { multiply_step(stage, slopes, sums); });
    SCANSTAIN_UNROLL
    for (int group = 0; group < kGroups; ++group) {
      const int chunk = (share.first_column + group * kGroupColumns) / kChunkHalves + thread_index() % 4;
      if (chunk >= a.destination.chunks) continue;
      const ChunkWriter writer(a.destination, chunk);
      SCANSTAIN_UNROLL
      for (int eighth = 0; eighth < 2 * kWarpLines; ++eighth) {
        const int y = share.top + thread_index() / kWarpLanes * kWarpLines + eighth / 2;
        const int x = share.left + eighth % 2 * 8 + thread_index() % kWarpLanes / 4;
        if (y >= a.sweep.height || x >= a.sweep.width) continue;
        Floats8 values;
        collect_chunk(sums[eighth / 2][group], eighth % 2, values);
        writer.write(output_pixel(a.sweep, share.image * a.sweep.height + y, x, share.phase, a.tiling.phases), values);
      }
    }
  }
};

}  // namespace scanstain::gpu
