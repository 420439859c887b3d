#include "model/cpu/convolution.h"

#include <algorithm>

#include "common/numeric.h"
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

Multiplier choose_multiplier(const Lowering& l, Multiplier wanted) {
  if (wanted != Multiplier::kHighwayBfloat16) return is_wide(l) ? wanted : Multiplier::kHighway;
  const bool gains = l.in.channels % 2 == 0 && l.folded_channels() + l.columns() >= 24 && l.taps != Winograd4x3::kTaps;
  return gains ? wanted : Multiplier::kHighway;
}

}  // namespace

Matrices lay_out(float* data, int rows, int row_floats) {
  return {data, row_floats, static_cast<ptrdiff_t>(rows) * row_floats + kWidestVector};
}
int padded_row(int floats) { return round_up(floats, kWidestVector) + (floats % 128 == 0 ? kWidestVector : 0); }

Lowering lower(const Graph& graph, const Node& node, const std::vector<Shape>& shapes) {
  std::vector<int> channels;
  channels.reserve(node.sources.size());
  for (const int source : node.sources) channels.push_back(graph.channels(source));
  const Shape& in = shapes[node.sources.front()];
  return {node, channels, in.batch, in.height, in.width};
}

Convolution::Convolution(Lowering lowering, Multiplier multiplier)
    : lowering_(std::move(lowering)), multiplier_(choose_multiplier(lowering_, multiplier)) {
  lowering_.tile = choose_tile(lowering_, multiplier_);
  matrices_ = multiplier_ == Multiplier::kHighway || multiplier_ == Multiplier::kHighwayBfloat16
                  ? make_highway_matrices(lowering_, multiplier_)
                  : make_onednn_matrices(lowering_, multiplier_);
  shifts_.resize(lowering_.columns() + kWidestVector);
}

void Convolution::set_weights(std::span<const float> weights, std::span<const float> scales,
                              std::span<const float> shifts, ThreadPool& pool) {
  matrices_->set(weights.data(), scales.empty() ? nullptr : scales.data(), pool);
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
    matrices_->prepare(rows.count, inputs);
    for (int block = blocks * share / shares; block < blocks * (share + 1) / shares; ++block) {
      matrices_->multiply(block, rows.count, inputs, products, scratch.library.data());
      scatter_outputs(lowering_, products, rows, {block * block_columns, block_columns}, shifts_.data(), output);
    }
  });
}

}  // namespace scanstain::cpu
