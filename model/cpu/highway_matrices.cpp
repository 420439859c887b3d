#include "common/numeric.h"
#include "model/cpu/gemm.h"
#include "model/cpu/weight_matrices.h"

namespace scanstain::cpu {
namespace {

/// Stored in the order of use: [block][point][panel][depth][panel's columns].
class HighwayMatrices final : public WeightMatrices {
 public:
  explicit HighwayMatrices(const Lowering& lowering)
      : lowering_(lowering),
        columns_(round_up(lowering.columns(), panel_)),
        block_columns_(std::min(columns_, 64)),
        panel_floats_(static_cast<ptrdiff_t>(lowering.depth()) * panel_),
        point_floats_(panel_floats_ * (block_columns_ / panel_)),
        values_(point_floats_ * lowering.points() * ceil_div(columns_, block_columns_)) {}

  int block_columns() const override { return block_columns_; }

  /// Few rows keep a small layer's task in the second-level cache; many share out the cost of streaming a large one.
  int task_rows() const override {
    const size_t bytes = sizeof(float) * lowering_.points() * lowering_.depth() * columns_;
    return lowering_.tile == 1 || bytes > (2 << 20) ? 96 : 24;
  }

  void set_block(int block, const float* weights, const float* scales) override {
    for (int column = 0; column < width(block); column += panel_)
      transform_weights(lowering_, weights, scales, {block * block_columns_ + column, panel_},
                        {start(block) + column / panel_ * panel_floats_, panel_, point_floats_});
  }

  void multiply(int block, int rows, const Matrices& inputs, const Matrices& products, std::byte*) const override {
    for (int point = 0; point < lowering_.points(); ++point) {
      const float* weights = start(block) + point * point_floats_;
      cpu::multiply({.rows = rows,
                     .columns = std::min(width(block), lowering_.columns() - block * block_columns_),
                     .depth = lowering_.depth(),
                     .a = inputs.data + point * inputs.point_stride,
                     .a_row_stride = inputs.row_stride,
                     .a_depth_stride = 1,
                     .b = weights,
                     .b_panel_stride = panel_floats_,
                     .b_depth_stride = panel_,
                     .c = products.data + point * products.point_stride,
                     .c_row_stride = products.row_stride,
                     .next_b = lowering_.depth() >= 128 ? weights + point_floats_ : nullptr});
    }
  }

 private:
  int width(int block) const { return std::min(block_columns_, columns_ - block * block_columns_); }
  float* start(int block) const { return values_.data() + point_floats_ * lowering_.points() * block; }

  const Lowering lowering_;
  const int panel_ = panel_columns();
  const int columns_, block_columns_;
  const ptrdiff_t panel_floats_, point_floats_;
  const AlignedBuffer<float> values_;
};

}  // namespace

std::unique_ptr<WeightMatrices> make_highway_matrices(const Lowering& lowering) {
  return std::make_unique<HighwayMatrices>(lowering);
}

}  // namespace scanstain::cpu
