#pragma once

#include "cuda/kernels/gemm.h"
#include "cuda/kernels/training_arguments.h"

namespace scanstain::gpu {

/// The same GEMM turned round: rows are the forward pass's depth (taps, then joined channels), columns are output
/// channels, and the depth is the pixels. Tensors hold a pixel's channels together, so both sides load transposed.
template <int kColumns>
struct WeightGradientKernel {
  using Arguments = WeightGradientArguments;
  using Loop = Gemm<kColumns>;
  using Share = typename Loop::Share;
  static constexpr int kSharedBytes = Loop::kSharedBytes;

  /// Each thread copies the same few chunks of every 32nd pixel.
  struct Loader {
    static constexpr int kPasses = kTileRows / Loop::kLinesAPass;
    int chunks[kPasses], taps[kPasses];  // a tap is 4 y + x, or negative past the last
    int row, phase, first_gradient_chunk;

    SCANSTAIN_DEVICE Loader(const Arguments& a, const Share& share)
        : row(share.first_step * Loop::kLinesAPass + thread_index() / kStepChunks),
          phase(share.phase),
          first_gradient_chunk(share.first_column / kChunkHalves + thread_index() % kStepChunks) {
      SCANSTAIN_UNROLL
      for (int pass = 0; pass < kPasses; ++pass) {
        const int depth = share.first_row / kChunkHalves + pass * kStepChunks + thread_index() % kStepChunks;
        const int tap = depth / a.sources.chunks;
        chunks[pass] = depth % a.sources.chunks;
        taps[pass] = tap < a.sweep.taps * a.sweep.taps ? tap / a.sweep.taps * 4 + tap % a.sweep.taps : -1;
      }
    }

    SCANSTAIN_DEVICE void copy_step(const Arguments& a, typename Loop::Stage& stage) {
      const GridPosition corner = first_tap(a.sweep, row, phase);
      SCANSTAIN_UNROLL
      for (int pass = 0; pass < kPasses; ++pass) {
        const int y = corner.y + (taps[pass] >> 2), x = corner.x + (taps[pass] & 3);
        const bool valid =
            row < a.sweep.pixels && taps[pass] >= 0 && is_inside(y, x, a.sources.height, a.sources.width);
        const int pixel = valid ? (corner.image * a.sources.height + y) * a.sources.width + x : 0;
        copy_async(stage.rows.own(pass), SourceChunk(a.sources, chunks[pass]).at(pixel), valid);
      }
      const int first = output_pixel(a.sweep, row, phase, a.tiling.phases) * a.gradient_chunks;
      SCANSTAIN_UNROLL
      for (int pass = 0; pass < kColumns / Loop::kLinesAPass; ++pass) {
        const int chunk = first_gradient_chunk + pass * kStepChunks;
        const bool valid = row < a.sweep.pixels && chunk < a.gradient_chunks;
        copy_async(stage.columns.own(pass), as_chunks(a.gradient) + (valid ? first + chunk : 0), valid);
      }
      row += Loop::kLinesAPass;
    }
  };

  static SCANSTAIN_DEVICE void run(const Arguments& a, void* shared) {
    const Share share(a.tiling);
    Loader loader(a, share);
    typename Loop::Sums sums = {};
    Loop::template multiply<true>(a, loader, share.steps, shared, sums);
    const int rows = a.sweep.taps * a.sweep.taps * a.sources.chunks * kChunkHalves;
    const int first_row = (share.split * a.tiling.phases + share.phase) * rows;
    SCANSTAIN_UNROLL
    for (int eighth = 0; eighth < 2 * Loop::kRowTiles; ++eighth) {
      if (share.row(eighth) >= rows) continue;
      SCANSTAIN_UNROLL
      for (int group = 0; group < Loop::kGroups; ++group) {
        Floats8 values;
        collect_chunk(sums[eighth / 2][group], eighth % 2, values);
        store_floats(
            a.split_sums,
            (first_row + share.row(eighth)) * a.tiling.column_tiles * (kColumns / kChunkHalves) + share.chunk(group),
            values);
      }
    }
  }
};

/// Where a padded, joined channel is among a node's real ones, or -1.
SCANSTAIN_DEVICE int real_channel(const ChannelRuns& runs, int padded) {
  int before = 0;
  SCANSTAIN_UNROLL
  for (int i = 0; i < 3; ++i) {
    const int stored = (runs.counts[i] + kChunkHalves - 1) / kChunkHalves * kChunkHalves;
    if (padded < stored) return padded < runs.counts[i] ? before + padded : -1;
    padded -= stored;
    before += runs.counts[i];
  }
  return -1;
}

/// Where the kernel between two padded channels starts in the master weights, or -1.
SCANSTAIN_DEVICE int filter_start(const Filters& f, int padded_in, int padded_out) {
  const int in = real_channel(f.ins, padded_in), out = real_channel(f.outs, padded_out);
  return in < 0 || out < 0 ? -1 : in * f.in_stride + out * f.out_stride;
}

/// Rounds the float32 master weights into the order that `ConvolutionKernel` reads. A thread takes every tap of one
/// chunk of input channels for one column, so that it uses whole cache lines of the masters.
struct PackWeightsKernel {
  using Arguments = PackWeightsArguments;
  static constexpr int kSharedBytes = 0;

  static SCANSTAIN_DEVICE void run(const Arguments& a, void*) {
    const Filters& f = a.filters;
    const int column = global_index() % f.columns, chunk = global_index() / f.columns;
    if (chunk >= f.in_chunks) return;
    int starts[kChunkHalves];
    SCANSTAIN_UNROLL
    for (int i = 0; i < kChunkHalves; ++i)
      starts[i] = filter_start(f, chunk * kChunkHalves + i, channel_of_column(column));
    for (int phase = 0; phase < f.phases; ++phase) {
      for (int tap = 0; tap < f.taps * f.taps; ++tap) {
        Floats8 values;
        SCANSTAIN_UNROLL
        for (int i = 0; i < kChunkHalves; ++i)
          values[i] =
              starts[i] < 0 ? 0 : load(a.masters + starts[i] + kernel_offset(f.taps, f.phases, f.flipped, phase, tap));
        const int depth = phase * a.steps * kStepChunks + tap * f.in_chunks + chunk;
        store(as_chunks(a.packed) + depth * f.columns + column, pack(values));
      }
    }
  }
};

/// Adds the splits of `WeightGradientKernel` in order, into the masters' layout. A thread takes one weight.
struct UnpackGradientKernel {
  using Arguments = UnpackGradientArguments;
  static constexpr int kSharedBytes = 0;

  static SCANSTAIN_DEVICE void run(const Arguments& a, void*) {
    const Filters& f = a.filters;
    const int taps = f.taps * f.taps, ins = f.in_chunks * kChunkHalves, outs = f.outs.counts[0];
    const int part = global_index() % (f.phases * taps), out = global_index() / (f.phases * taps) % outs;
    const int in = global_index() / (f.phases * taps) / outs, start = in < ins ? filter_start(f, in, out) : -1;
    if (start < 0) return;
    float* to = a.gradient + start + kernel_offset(f.taps, f.phases, f.flipped, part / taps, part % taps);
    float sum = a.adds ? load(to) : 0;
    // The GEMM's lanes store their columns side by side, which is the order that weights are packed to undo.
    SCANSTAIN_UNROLL_8
    for (int split = 0; split < a.splits; ++split)
      sum += load(a.split_sums + ((split * f.phases * taps + part) * ins + in) * f.columns + channel_of_column(out));
    store(to, sum);
  }
};

}  // namespace scanstain::gpu
