#pragma once

#include <cstddef>

namespace scanstain::cpu {

/// Columns that the kernel computes at once on this processor: two vectors.
int panel_columns();

/// C (+)= A B in float32. Every element is summed in order of depth, so it does not depend on how work is divided.
struct Gemm {
  int rows, columns, depth;  ///< B and C must have room for whole panels.
  const float* a;
  ptrdiff_t a_row_stride, a_depth_stride;
  const float* b;
  ptrdiff_t b_panel_stride, b_depth_stride;
  float* c;
  ptrdiff_t c_row_stride;
  bool accumulate = false;
  /// A's and B's words are pairs of bfloat16 along the depth, which counts words. It needs `has_fast_bfloat16`.
  bool paired = false;
  const float* next_b = nullptr;  ///< The packed panel that the caller uses next, if B streams from main memory.
};

void multiply(const Gemm& gemm);

}  // namespace scanstain::cpu
