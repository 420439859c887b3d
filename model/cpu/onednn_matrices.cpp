// The only file that knows oneDNN, and so the only one that knows how its versions 2 and 3 differ.
#include <omp.h>

#include <bit>
#include <oneapi/dnnl/dnnl.hpp>

#include "common/numeric.h"
#include "model/cpu/weight_matrices.h"

namespace scanstain::cpu {
namespace {

using Memory = dnnl::memory;

const dnnl::engine& engine() {
  static const dnnl::engine instance(dnnl::engine::kind::cpu, 0);
  return instance;
}

/// The caller divides the work, so oneDNN stays on this thread. That also fixes its order of summation.
dnnl::stream& this_thread_stream() {
  thread_local dnnl::stream stream = [] {
    omp_set_num_threads(1);
    return dnnl::stream(engine());
  }();
  return stream;
}

uint32_t rounded_to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000;
}

SCANSTAIN_VECTORISED void convert(const float* from, ptrdiff_t count, Multiplier multiplier, std::byte* to) {
  if (multiplier == Multiplier::kOneDnnBfloat16) {
    auto* out = reinterpret_cast<uint16_t*>(to);
    for (ptrdiff_t i = 0; i < count; ++i) out[i] = static_cast<uint16_t>(rounded_to_bfloat16(from[i]) >> 16);
  } else {
    const bool rounded = multiplier == Multiplier::kOneDnnRoundedFloat32;
    auto* out = reinterpret_cast<float*>(to);
    for (ptrdiff_t i = 0; i < count; ++i)
      out[i] = rounded ? std::bit_cast<float>(rounded_to_bfloat16(from[i])) : from[i];
  }
}

/// One matrix product of fixed size serves every call, so a row's result does not depend on the batch.
class OneDnnMatrices final : public WeightMatrices {
 public:
  OneDnnMatrices(const Lowering& lowering, Multiplier multiplier)
      : lowering_(lowering),
        multiplier_(multiplier),
        element_bytes_(multiplier == Multiplier::kOneDnnBfloat16 ? 2 : 4),
        type_(element_bytes_ == 2 ? Memory::data_type::bf16 : Memory::data_type::f32),
        block_columns_(std::min(round_up(lowering.columns(), kWidestVector), 256)),
        call_rows_(lowering.rows() / lowering.in.batch >= 32 ? 96 : 32),
        blocks_(ceil_div(lowering.columns(), block_columns_)) {
    this_thread_stream();
    const Memory::dim depth = lowering.depth();
    const Memory::desc inputs({call_rows_, depth}, type_, Memory::format_tag::ab);
    const Memory::desc weights({depth, block_columns_}, type_, Memory::format_tag::any);
    const Memory::desc products({call_rows_, block_columns_}, Memory::data_type::f32, Memory::format_tag::ab);
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
#if DNNL_VERSION_MAJOR >= 3
    description_ = dnnl::matmul::primitive_desc(engine(), inputs, weights, products, attributes);
#else
    description_ = dnnl::matmul::primitive_desc(dnnl::matmul::desc(inputs, weights, products), attributes, engine());
#endif
    product_ = dnnl::matmul(description_);
  }

  int block_columns() const override { return block_columns_; }
  int task_rows() const override { return 192; }
  size_t library_bytes() const override { return converted_bytes() + description_.scratchpad_desc().get_size(); }

  void set(const float* weights, const float* scales, ThreadPool& pool) override {
    pool.run(static_cast<int>(blocks_.size()), [&](int block, int) { set_block(block, weights, scales); });
  }

  void multiply(int block, int rows, const Matrices& inputs, const Matrices& products,
                std::byte* library_memory) const override {
    dnnl::stream& stream = this_thread_stream();
    const Memory result(description_.dst_desc(), engine(), products.data);
    std::unordered_map<int, Memory> arguments{
        {DNNL_ARG_SRC, Memory(description_.src_desc(), engine(), library_memory)},
        {DNNL_ARG_DST, result},
        {DNNL_ARG_SCRATCHPAD, Memory(description_.scratchpad_desc(), engine(), library_memory + converted_bytes())}};
    const ptrdiff_t row_bytes = static_cast<ptrdiff_t>(lowering_.depth()) * element_bytes_;
    for (int point = 0; point < lowering_.points(); ++point) {
      arguments[DNNL_ARG_WEIGHTS] = blocks_[block][point];
      for (int first = 0; first < rows; first += call_rows_) {
        const int count = std::min(call_rows_, rows - first);
        for (int row = 0; row < count; ++row)
          convert(inputs.data + point * inputs.point_stride + (first + row) * inputs.row_stride, lowering_.depth(),
                  multiplier_, library_memory + row * row_bytes);
        std::fill(library_memory + count * row_bytes, library_memory + call_rows_ * row_bytes, std::byte{});
        result.set_data_handle(products.data + point * products.point_stride + first * products.row_stride);
        product_.execute(stream, arguments);
        stream.wait();
      }
    }
  }

 private:
  void set_block(int block, const float* weights, const float* scales) {
    const ptrdiff_t count = static_cast<ptrdiff_t>(lowering_.depth()) * block_columns_;
    const AlignedBuffer<float> plain(count * lowering_.points());
    if ((block + 1) * block_columns_ > lowering_.columns()) std::fill_n(plain.data(), count * lowering_.points(), 0.F);
    transform_weights(lowering_, weights, scales, {0, lowering_.out.channels}, {block * block_columns_, block_columns_},
                      {{plain.data(), block_columns_, count}, block_columns_, 0, false});
    Memory converted({{lowering_.depth(), block_columns_}, type_, Memory::format_tag::ab}, engine());
    blocks_[block].clear();
    for (int point = 0; point < lowering_.points(); ++point) {
      convert(plain.data() + point * count, count, multiplier_, static_cast<std::byte*>(converted.get_data_handle()));
      Memory& packed = blocks_[block].emplace_back(description_.weights_desc(), engine());
      dnnl::stream& stream = this_thread_stream();
      dnnl::reorder(converted, packed).execute(stream, converted, packed);
      stream.wait();
    }
  }

  size_t converted_bytes() const { return round_up(call_rows_ * lowering_.depth() * element_bytes_, 4096); }

  const Lowering lowering_;
  const Multiplier multiplier_;
  const int element_bytes_;
  const Memory::data_type type_;
  const int block_columns_, call_rows_;
  dnnl::matmul::primitive_desc description_;
  dnnl::matmul product_;
  std::vector<std::vector<Memory>> blocks_;  // [block][point]
};

}  // namespace

bool has_fast_bfloat16() {
  // A oneDNN instruction set is a bit mask that includes the sets it extends, so this covers AMX too.
  const auto needed = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_bf16);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & needed) == needed;
}

std::unique_ptr<WeightMatrices> make_onednn_matrices(const Lowering& lowering, Multiplier multiplier) {
  return std::make_unique<OneDnnMatrices>(lowering, multiplier);
}

}  // namespace scanstain::cpu
