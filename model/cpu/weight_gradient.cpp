#include "model/cpu/weight_gradient.h"

#include <algorithm>

#include "common/numeric.h"
#include "model/cpu/gemm.h"

namespace scanstain::cpu {
namespace {

/// At each point the gradient is inputs' x output gradients, and the lowering's rows are the product's depth.
struct Job {
  const Lowering& l;
  bool paired;
  const Sources& sources;
  const float* output_gradient;
  bool adds;
  float* weight_gradient;
  Workers& workers;

  int words(int rows) const { return paired ? ceil_div(rows, 2) : rows; }
  size_t floats(const Matrices& layout) const { return layout.point_stride * l.points(); }
  static int whole_panels(int columns) { return round_up(columns, std::max(kWidestVector, panel_columns())); }

  Matrices in(AlignedBuffer<float>& buffer, int rows, int row_floats) const {
    buffer.reserve(floats(lay_out(nullptr, rows, row_floats)));
    return lay_out(buffer.data(), rows, row_floats);
  }

  std::pair<Matrices, Matrices> gather(Range rows, Scratch& scratch) const {
    const Matrices inputs = in(scratch.inputs, rows.count, padded_row(l.depth()));
    const Matrices gradients = in(scratch.products, rows.count, whole_panels(l.columns()) + kWidestVector);
    // Columns past the last are multiplied too. What they give is unused, but must not be slow subnormals.
    if (l.columns() % kWidestVector != 0) std::fill_n(gradients.data, floats(gradients), 0.F);
    gather_inputs(l, sources, rows, inputs);
    gather_output_gradients(l, output_gradient, rows, gradients);
    return {inputs, gradients};
  }

  void multiply_points(const Matrices& inputs, const Matrices& gradients, int rows, int depth, int columns,
                       bool accumulate, const Matrices& sums) const {
    for (int point = 0; point < l.points(); ++point)
      multiply({.rows = depth,
                .columns = columns,
                .depth = words(rows),
                .a = inputs.data + point * inputs.point_stride,
                .a_row_stride = 1,
                .a_depth_stride = inputs.row_stride,
                .b = gradients.data + point * gradients.point_stride,
                .b_panel_stride = panel_columns(),
                .b_depth_stride = gradients.row_stride,
                .c = sums.data + point * sums.point_stride,
                .c_row_stride = sums.row_stride,
                .accumulate = accumulate,
                .paired = paired});
  }

  /// For few weights: each task sums some of the rows for all of them, within its cache.
  void divide_rows(Matrices sums) const {
    constexpr int kRowsForAShard = 256, kMostShardFloats = 1 << 20, kRunFloats = 1 << 14;
    const int step_rows = paired ? 64 : 48, sum_floats = static_cast<int>(floats(sums));
    const int shards = std::clamp(l.rows() / kRowsForAShard, 1, std::clamp(kMostShardFloats / sum_floats, 4, 32));
    workers.shared.reserve(floats(sums) * shards);
    sums.data = workers.shared.data();
    workers.pool.run(shards, [&](int shard, int worker) {
      const auto boundary = [&](int64_t index) { return static_cast<int>(l.rows() * index / shards); };
      for (int first = boundary(shard), end = boundary(shard + 1); first < end; first += step_rows) {
        const int rows = std::min(step_rows, end - first);
        const auto [inputs, gradients] = gather({first, rows}, workers.scratch[worker]);
        if (paired) {
          copy_to_blocks(inputs, l.points(), rows, {1, l.depth(), l.depth(), 0, true}, inputs);
          copy_to_blocks(gradients, l.points(), rows, {1, l.columns(), l.columns(), 0, true}, gradients);
        }
        multiply_points(inputs, gradients, rows, l.depth(), l.columns(), first > boundary(shard),
                        {sums.data + shard * floats(sums), sums.row_stride, sums.point_stride});
      }
    });
    workers.pool.run(shards > 1 ? ceil_div(sum_floats, kRunFloats) : 0, [&](int run, int) {
      const int end = std::min(sum_floats, (run + 1) * kRunFloats);
      for (int shard = 1; shard < shards; ++shard)
        for (int i = run * kRunFloats; i < end; ++i) sums.data[i] += sums.data[shard * sum_floats + i];
    });
    untransform_weight_gradients(l, sums, {0, l.in.channels}, {0, l.out.channels}, adds, weight_gradient);
  }

  /// For many weights: all rows are gathered once, and then each task sums them for a block of whole kernels.
  void divide_weights() const {
    constexpr int kBlockSide = 128, kStepRows = 8;
    struct Side {
      Blocking blocking;
      Matrices first;

      int blocks() const { return ceil_div(blocking.channels, blocking.block_channels); }
      int width() const { return blocking.segments * blocking.block_channels; }
      Range channels(int block) const { return {block * blocking.block_channels, blocking.block_channels}; }
      Matrices at(int block, int word) const {
        return {first.data + block * blocking.block_stride + word * first.row_stride, first.row_stride,
                first.point_stride};
      }
    };
    const auto side = [&](int segments, int channels) {
      Side result{{segments, channels, round_up(std::min(channels, kBlockSide / segments), kWidestVector), 0, paired}};
      result.first = lay_out(nullptr, words(l.rows()), padded_row(whole_panels(result.width())));
      result.blocking.block_stride = static_cast<ptrdiff_t>(floats(result.first));
      return result;
    };
    Side ins = side(l.depth_segments(), l.in.channels), outs = side(l.column_segments(), l.out.channels);
    const size_t input_floats = floats(ins.first) * ins.blocks();
    workers.shared.reserve(input_floats + floats(outs.first) * outs.blocks());
    ins.first.data = workers.shared.data();
    outs.first.data = workers.shared.data() + input_floats;
    workers.pool.run(ceil_div(l.rows(), kStepRows), [&](int step, int worker) {
      const Range rows{step * kStepRows, std::min(kStepRows, l.rows() - step * kStepRows)};
      const auto [inputs, gradients] = gather(rows, workers.scratch[worker]);
      copy_to_blocks(inputs, l.points(), rows.count, ins.blocking, ins.at(0, words(rows.first)));
      copy_to_blocks(gradients, l.points(), rows.count, outs.blocking, outs.at(0, words(rows.first)));
    });
    workers.pool.run(ins.blocks() * outs.blocks(), [&](int task, int worker) {
      const int in_block = task / outs.blocks(), out_block = task % outs.blocks();
      const Matrices sums = in(workers.scratch[worker].products, ins.width(), padded_row(whole_panels(outs.width())));
      multiply_points(ins.at(in_block, 0), outs.at(out_block, 0), l.rows(), ins.width(), outs.width(), false, sums);
      untransform_weight_gradients(l, sums, ins.channels(in_block), outs.channels(out_block), adds, weight_gradient);
    });
  }
};

}  // namespace

void compute_weight_gradient(const Convolution& convolution, const Sources& sources, const float* output_gradient,
                             bool adds, float* weight_gradient, Workers& workers) {
  constexpr size_t kMostCachedFloats = 300'000;
  const Lowering& l = convolution.lowering();
  const Job job{l,      rounds_to_bfloat16(convolution.multiplier()), sources, output_gradient, adds, weight_gradient,
                workers};
  const Matrices sums = lay_out(nullptr, l.depth(), Job::whole_panels(l.columns()));
  if (job.floats(sums) <= kMostCachedFloats)
    job.divide_rows(sums);
  else
    job.divide_weights();
}

}  // namespace scanstain::cpu
