#include "common/numeric.h"
#include "model/cpu/gemm.h"
#include "model/cpu/weight_matrices.h"

namespace scanstain::cpu {
namespace {

/// Stored as [panel][point][depth][panel's columns].
class HighwayMatrices final : public WeightMatrices {
 public:
  HighwayMatrices(const Lowering& lowering, bool paired)
      : lowering_(lowering),
        paired_(paired),
        columns_(round_up(lowering.columns(), panel_)),
        block_columns_(std::min(columns_, 64)),
        depth_words_(lowering.depth() / (paired ? 2 : 1)),
        point_words_(static_cast<ptrdiff_t>(depth_words_) * panel_ + kWidestVector),
        panel_words_(point_words_ * lowering.points()),
        values_(panel_words_ * (columns_ / panel_)) {
    if (columns_ > lowering.columns()) std::fill_n(start(columns_ - panel_), panel_words_, 0.F);
  }

  int block_columns() const override { return block_columns_; }

  /// Few rows keep a small layer's task in the second-level cache; many share out the cost of streaming a large one.
  int task_rows() const override {
    const size_t bytes = sizeof(float) * lowering_.points() * depth_words_ * columns_;
    return lowering_.tile == 1 || bytes > (2 << 20) ? 96 : 24;
  }

  void set(const float* weights, const float* scales, ThreadPool& pool) override {
    pool.run(ceil_div(lowering_.out.channels, panel_), [&](int task, int) {
      transform_weights(lowering_, weights, scales, {task * panel_, panel_}, {0, columns_},
                        {{values_.data(), panel_, point_words_}, panel_, panel_words_, paired_});
    });
  }

  void prepare(int rows, const Matrices& inputs) const override {
    if (paired_) pair_neighbours(inputs, lowering_.points(), rows, lowering_.depth());
  }

  void multiply(int block, int rows, const Matrices& inputs, const Matrices& products, std::byte*) const override {
    for (int point = 0; point < lowering_.points(); ++point) {
      const float* weights = start(block * block_columns_) + point * point_words_;
      cpu::multiply({.rows = rows,
                     .columns = std::min(block_columns_, lowering_.columns() - block * block_columns_),
                     .depth = depth_words_,
                     .a = inputs.data + point * inputs.point_stride,
                     .a_row_stride = inputs.row_stride,
                     .a_depth_stride = 1,
                     .b = weights,
                     .b_panel_stride = panel_words_,
                     .b_depth_stride = panel_,
                     .c = products.data + point * products.point_stride,
                     .c_row_stride = products.row_stride,
                     .paired = paired_,
                     .next_b = depth_words_ >= 128 ? weights + point_words_ : nullptr});
    }
  }

 private:
  float* start(int column) const { return values_.data() + column / panel_ * panel_words_; }

  const Lowering lowering_;
  const bool paired_;
  const int panel_ = panel_columns();
  const int columns_, block_columns_, depth_words_;
  const ptrdiff_t point_words_, panel_words_;
  const AlignedBuffer<float> values_;
};

}  // namespace

std::unique_ptr<WeightMatrices> make_highway_matrices(const Lowering& lowering, Multiplier multiplier) {
  return std::make_unique<HighwayMatrices>(lowering, multiplier == Multiplier::kHighwayBfloat16);
}

}  // namespace scanstain::cpu
