#include "model/cpu/convolution.h"

#include <algorithm>

#include "common/numeric.h"
#include "model/cpu/gemm.h"
#include "model/cpu/winograd.h"

namespace scanstain::cpu {
namespace {

/// Multiply-adds for each value that is transformed or converted. Above this, the products dominate a layer's time.
bool is_wide(const Lowering& l) {
  return l.folded_channels() * l.columns() >= 96 * (l.folded_channels() + l.columns());
}

int choose_tile(const Lowering& l, Multiplier multiplier) {
  // On smaller maps, reading four times the weights costs more than the multiplications save.
  constexpr int kSmallestSide = 8;
  const bool whole_vectors = std::all_of(l.source_channels.begin(), l.source_channels.end(),
                                         [](int channels) { return channels % kWidestVector == 0; });
  if (!whole_vectors || std::min(l.side_x, l.side_y) < kSmallestSide) return 1;
  if (l.taps == Winograd3x2::kTaps) return Winograd3x2::kTile;
  // F(4, 3) magnifies rounding errors too much for 16 bits.
  return l.taps == Winograd4x3::kTaps && multiplier == Multiplier::kHighway ? Winograd4x3::kTile : 1;
}

/// Strides are padded by a cache line so that rows and points do not all fall in the same cache sets. The padding
/// also gives a vector that starts in the last column somewhere to end.
Matrices lay_out(float* data, int rows, int row_floats) {
  return {data, row_floats, static_cast<ptrdiff_t>(rows) * row_floats + kWidestVector};
}
int padded_row(int floats) { return round_up(floats, kWidestVector) + (floats % 128 == 0 ? kWidestVector : 0); }

}  // namespace

Lowering lower(const Graph& graph, const Node& node, const std::vector<Shape>& shapes) {
  std::vector<int> channels;
  for (const int source : node.sources) channels.push_back(graph.channels(source));
  const Shape& in = shapes[node.sources.front()];
  return {node, channels, in.batch, in.height, in.width};
}

Convolution::Convolution(Lowering lowering, Multiplier multiplier)
    : lowering_(std::move(lowering)), multiplier_(is_wide(lowering_) ? multiplier : Multiplier::kHighway) {
  lowering_.tile = choose_tile(lowering_, multiplier_);
  matrices_ = multiplier_ == Multiplier::kHighway ? make_highway_matrices(lowering_)
                                                  : make_onednn_matrices(lowering_, multiplier_);
  shifts_.resize(lowering_.columns() + kWidestVector);
}

void Convolution::set_weights(std::span<const float> weights, std::span<const float> scales,
                              std::span<const float> shifts, ThreadPool& pool) {
  pool.run(ceil_div(lowering_.columns(), matrices_->block_columns()), [&](int block, int) {
    matrices_->set_block(block, weights.data(), scales.empty() ? nullptr : scales.data());
  });
  for (int column = 0; column < lowering_.columns(); ++column)
    shifts_[column] = shifts.empty() ? 0 : shifts[column % shifts.size()];
}

void Convolution::reserve(Workers& workers) const {
  const auto floats = [&](int row_floats) {
    return lay_out(nullptr, matrices_->task_rows(), row_floats).point_stride * lowering_.points();
  };
  for (Scratch& scratch : workers.scratch) {
    scratch.inputs.reserve(floats(padded_row(lowering_.depth())));
    scratch.products.reserve(floats(matrices_->block_columns()));
    scratch.library.reserve(matrices_->library_bytes());
  }
}

void Convolution::run(const Sources& sources, float* output, Workers& workers) const {
  const int task_rows = matrices_->task_rows(), block_columns = matrices_->block_columns();
  const int row_tasks = ceil_div(lowering_.rows(), task_rows), blocks = ceil_div(lowering_.columns(), block_columns);
  // A layer with few rows is divided by columns too, at the price of gathering its inputs more than once.
  const int threads = workers.pool.workers();
  const int shares = row_tasks >= 8 * threads ? 1 : std::min(blocks, threads);
  workers.pool.run(row_tasks * shares, [&](int task, int worker) {
    const Scratch& scratch = workers.scratch[worker];
    const int first_row = task / shares * task_rows, share = task % shares;
    const Range rows{first_row, std::min(task_rows, lowering_.rows() - first_row)};
    const Matrices inputs = lay_out(scratch.inputs.data(), task_rows, padded_row(lowering_.depth()));
    const Matrices products = lay_out(scratch.products.data(), task_rows, block_columns);
    gather_inputs(lowering_, sources, rows, inputs);
    for (int block = blocks * share / shares; block < blocks * (share + 1) / shares; ++block) {
      matrices_->multiply(block, rows.count, inputs, products, scratch.library.data());
      scatter_outputs(lowering_, products, rows, {block * block_columns, block_columns}, shifts_.data(), output);
    }
  });
}

void Convolution::add_weight_gradient(const Sources& sources, const float* output_gradient, float* weight_gradient,
                                      Workers& workers) const {
  constexpr int kStepRows = 48, kRowsForAShard = 512, kMostShards = 8;
  const Lowering& l = lowering_;
  const int shards = std::clamp(l.rows() / kRowsForAShard, 1, kMostShards);
  const int columns = round_up(l.columns(), std::max(kWidestVector, panel_columns()));
  const Matrices sum_layout = lay_out(nullptr, l.depth(), columns);
  const ptrdiff_t sum_floats = sum_layout.point_stride * l.points();
  std::vector<float> sums(sum_floats * shards);
  workers.pool.run(shards, [&](int shard, int worker) {
    Scratch& scratch = workers.scratch[worker];
    Matrices inputs = lay_out(nullptr, kStepRows, padded_row(l.depth()));
    Matrices gradients = lay_out(nullptr, kStepRows, columns + kWidestVector);
    scratch.inputs.reserve(inputs.point_stride * l.points());
    scratch.products.reserve(gradients.point_stride * l.points());
    inputs.data = scratch.inputs.data();
    gradients.data = scratch.products.data();
    if (columns != l.columns()) std::fill_n(gradients.data, gradients.point_stride * l.points(), 0.F);
    const auto boundary = [&](int64_t index) { return static_cast<int>(l.rows() * index / shards); };
    for (int first = boundary(shard), end = boundary(shard + 1); first < end; first += kStepRows) {
      const Range rows{first, std::min(kStepRows, end - first)};
      gather_inputs(l, sources, rows, inputs);
      gather_output_gradients(l, output_gradient, rows, gradients);
      for (int point = 0; point < l.points(); ++point)
        multiply({.rows = l.depth(),
                  .columns = l.columns(),
                  .depth = rows.count,
                  .a = inputs.data + point * inputs.point_stride,
                  .a_row_stride = 1,
                  .a_depth_stride = inputs.row_stride,
                  .b = gradients.data + point * gradients.point_stride,
                  .b_panel_stride = panel_columns(),
                  .b_depth_stride = gradients.row_stride,
                  .c = sums.data() + shard * sum_floats + point * sum_layout.point_stride,
                  .c_row_stride = columns,
                  .accumulate = true});
    }
  });
  for (int shard = 1; shard < shards; ++shard)
    for (ptrdiff_t i = 0; i < sum_floats; ++i) sums[i] += sums[shard * sum_floats + i];
  add_weight_gradients(l, {sums.data(), columns, sum_layout.point_stride}, weight_gradient);
}

}  // namespace scanstain::cpu
