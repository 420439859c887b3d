#pragma once

#include "cuda/kernels/gemm.h"

namespace scanstain::gpu {

/// Implicit GEMM: rows are pixels and columns are output channels. A pixel's sum has the same order wherever in the
/// batch it lies. The gradient for a convolution's input is a convolution too, so this kernel also gives that.
template <int kColumns>
struct ConvolutionKernel {
  using Arguments = ConvolutionArguments;
  using Loop = Gemm<kColumns>;
  using Share = typename Loop::Share;
  static constexpr int kSharedBytes = Loop::kSharedBytes;

  /// Each thread copies the same chunk of a step for a few rows, and walks through the taps and joined channels.
  struct Loader {
    static constexpr int kPasses = kTileRows / Loop::kLinesAPass;
    int corner_pixels[kPasses];
    uint32_t inside_masks[kPasses];  // a bit for each tap
    int tap_y, tap_x, chunk;
    const Chunk* weights;

    SCANSTAIN_DEVICE Loader(const Arguments& a, const Share& share) {
      SCANSTAIN_UNROLL
      for (int pass = 0; pass < kPasses; ++pass) {
        const int row = share.first_row + pass * Loop::kLinesAPass + thread_index() / kStepChunks;
        const GridPosition corner = first_tap(a.sweep, row, share.phase);
        const int y = corner.y, x = corner.x;
        corner_pixels[pass] = (corner.image * a.sources.height + y) * a.sources.width + x;
        inside_masks[pass] = 0;
        SCANSTAIN_UNROLL
        for (int tap = 0; tap < 16; ++tap)
          if (row < a.sweep.pixels && tap / 4 < a.sweep.taps &&
              is_inside(y + tap / 4, x + tap % 4, a.sources.height, a.sources.width))
            inside_masks[pass] |= 1U << tap;
      }
      const int depth = share.first_step * kStepChunks + thread_index() % kStepChunks;
      chunk = depth % a.sources.chunks;
      tap_x = depth / a.sources.chunks % a.sweep.taps;
      tap_y = depth / a.sources.chunks / a.sweep.taps;
      weights = as_chunks(a.weights) + (share.phase * a.tiling.steps * kStepChunks + depth) * a.weight_columns +
                share.first_column + thread_index() / kStepChunks;
    }

    SCANSTAIN_DEVICE void copy_step(const Arguments& a, typename Loop::Stage& stage) {
      const SourceChunk source(a.sources, chunk);
      const int tap_offset = tap_y * a.sources.width + tap_x;
      SCANSTAIN_UNROLL
      for (int pass = 0; pass < kPasses; ++pass) {
        const bool valid = (inside_masks[pass] >> (tap_y * 4 + tap_x) & 1) != 0;
        copy_async(stage.rows.own(pass), source.at(valid ? corner_pixels[pass] + tap_offset : 0), valid);
      }
      SCANSTAIN_UNROLL
      for (int pass = 0; pass < kColumns / Loop::kLinesAPass; ++pass)
        copy_async(stage.columns.own(pass), weights + pass * Loop::kLinesAPass, true);
      weights += a.weight_columns * kStepChunks;
      for (chunk += kStepChunks; chunk >= a.sources.chunks; chunk -= a.sources.chunks)
        if (++tap_x == a.sweep.taps) tap_x = 0, ++tap_y;
    }
  };

  static SCANSTAIN_DEVICE void run(const Arguments& a, void* shared) {
    const Share share(a.tiling);
    Loader loader(a, share);
    typename Loop::Sums sums = {};
    Loop::template multiply<false>(a, loader, share.steps, shared, sums);
    SCANSTAIN_UNROLL
    for (int eighth = 0; eighth < 2 * Loop::kRowTiles; ++eighth) {
      if (share.row(eighth) >= a.sweep.pixels) continue;
      const int pixel = output_pixel(a.sweep, share.row(eighth), share.phase, a.tiling.phases);
      SCANSTAIN_UNROLL
      for (int group = 0; group < Loop::kGroups; ++group) {
        const int chunk = share.chunk(group), pixels = a.sweep.pixels * a.tiling.phases;
        if (chunk >= a.destination.chunks) continue;
        Floats8 values;
        collect_chunk(sums[eighth / 2][group], eighth % 2, values);
        if (a.tiling.splits == 1)
          write_chunk(a.destination, pixel, chunk, values);
        else
          store_floats(a.split_sums, (share.split * pixels + pixel) * a.destination.chunks + chunk, values);
      }
    }
  }
};

}  // namespace scanstain::gpu
