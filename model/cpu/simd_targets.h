#pragma once

// Include before Highway. The kernels keep vectors in arrays, which scalable vector types do not allow, and few
// processors have SSE4 without AVX2.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_AVX3_DL)

#define SCANSTAIN_UNROLL _Pragma("GCC unroll 16")
