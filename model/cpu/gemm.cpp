#include "model/cpu/gemm.h"

#include <algorithm>

#include "common/error.h"
#include "model/cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/gemm.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace scanstain::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, 16>;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(Tag()));
constexpr int kPanel = 2 * kLanes;
constexpr int kDepthBlock = 4096 / kPanel;  // 16 KiB of B stay in the first-level cache

int panel() { return kPanel; }

template <bool kPaired>
HWY_INLINE hn::Vec<Tag> multiply_add(hn::Vec<Tag> a, hn::Vec<Tag> b, hn::Vec<Tag> sum) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (kPaired) {  // Highway 1.0 does not have this instruction
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
#endif
  return hn::MulAdd(a, b, sum);
}

template <bool kPaired, int kRows, int kVectors>
HWY_INLINE void multiply_panel(const Gemm& gemm, const float* a, const float* b, float* c, int depth, bool add) {
  const Tag tag;
  const ptrdiff_t a_row = gemm.a_row_stride, a_step = gemm.a_depth_stride, b_step = gemm.b_depth_stride;
  const ptrdiff_t c_row = gemm.c_row_stride;
  hn::Vec<Tag> left[kRows], right[kRows];
  SCANSTAIN_UNROLL
  for (int row = 0; row < kRows; ++row) {
    left[row] = add ? hn::LoadU(tag, c + row * c_row) : hn::Zero(tag);
    if constexpr (kVectors == 2) right[row] = add ? hn::LoadU(tag, c + row * c_row + kLanes) : hn::Zero(tag);
  }
#pragma GCC unroll 2
  for (int k = 0; k < depth; ++k, a += a_step, b += b_step) {
    const auto b_left = hn::LoadU(tag, b), b_right = hn::LoadU(tag, b + kLanes);
    SCANSTAIN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const auto value = hn::Set(tag, a[row * a_row]);
      left[row] = multiply_add<kPaired>(value, b_left, left[row]);
      if constexpr (kVectors == 2) right[row] = multiply_add<kPaired>(value, b_right, right[row]);
    }
  }
  SCANSTAIN_UNROLL
  for (int row = 0; row < kRows; ++row) {
    hn::StoreU(left[row], tag, c + row * c_row);
    if constexpr (kVectors == 2) hn::StoreU(right[row], tag, c + row * c_row + kLanes);
  }
}

template <bool kPaired, int kRows, int kVectors>
HWY_INLINE void multiply_last_rows(int rows, const Gemm& gemm, const float* a, const float* b, float* c, int depth,
                                   bool add) {
  if (rows == kRows) return multiply_panel<kPaired, kRows, kVectors>(gemm, a, b, c, depth, add);
  if constexpr (kRows > 1) multiply_last_rows<kPaired, kRows - 1, kVectors>(rows, gemm, a, b, c, depth, add);
}

/// Meanwhile the next block of B is fetched a little at each step, so that memory and arithmetic overlap.
template <bool kPaired, int kVectors>
HWY_INLINE void multiply_rows(const Gemm& gemm, const float* a, const float* b, float* c, int depth, bool add,
                              const float* ahead) {
  // 12 sums, two of B and one of A fill AVX2's registers. Pairs take longer to sum, so they need more in flight.
  constexpr int kRows = kVectors == 2 && !kPaired ? 6 : 8;
  constexpr int kLineFloats = 16;
  const int steps = (gemm.rows + kRows - 1) / kRows,
            block_lines = std::min(kDepthBlock, gemm.depth) * kPanel / kLineFloats;
  const int lines_a_step = gemm.next_b != nullptr && steps > 2 ? (block_lines + steps - 1) / steps : 0;
  int rows = gemm.rows;
  for (; rows >= kRows; rows -= kRows) {
    for (int line = 0; line < lines_a_step; ++line, ahead += kLineFloats) __builtin_prefetch(ahead, 0, 2);
    multiply_panel<kPaired, kRows, kVectors>(gemm, a, b, c, depth, add);
    a += kRows * gemm.a_row_stride;
    c += kRows * gemm.c_row_stride;
  }
  multiply_last_rows<kPaired, kRows - 1, kVectors>(rows, gemm, a, b, c, depth, add);
}

template <bool kPaired>
void multiply_as(const Gemm& gemm) {
  const int panels = (gemm.columns + kPanel - 1) / kPanel;
  for (int k = 0; k < gemm.depth; k += kDepthBlock) {
    const int depth = std::min(kDepthBlock, gemm.depth - k);
    const bool add = gemm.accumulate || k > 0;
    for (ptrdiff_t index = 0; index < panels; ++index) {
      const float* a = gemm.a + k * gemm.a_depth_stride;
      const float* b = gemm.b + index * gemm.b_panel_stride + k * gemm.b_depth_stride;
      float* c = gemm.c + index * kPanel;
      const float* ahead = index + 1 < panels       ? b + gemm.b_panel_stride
                           : k + depth < gemm.depth ? gemm.b + (k + depth) * gemm.b_depth_stride
                                                    : gemm.next_b;
      if (gemm.columns - index * kPanel > kLanes)
        multiply_rows<kPaired, 2>(gemm, a, b, c, depth, add, ahead);
      else
        multiply_rows<kPaired, 1>(gemm, a, b, c, depth, add, ahead);
    }
  }
}

void multiply_blocks(const Gemm& gemm) {
  if (!gemm.paired) return multiply_as<false>(gemm);
#if HWY_TARGET == HWY_AVX3
  multiply_as<true>(gemm);
#else
  throw Error("this build cannot multiply in bfloat16; use --precision fp32");
#endif
}

}  // namespace scanstain::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scanstain::cpu {

HWY_EXPORT(panel);
HWY_EXPORT(multiply_blocks);

int panel_columns() { return HWY_DYNAMIC_DISPATCH(panel)(); }
void multiply(const Gemm& gemm) { HWY_DYNAMIC_DISPATCH(multiply_blocks)(gemm); }

}  // namespace scanstain::cpu
#endif
