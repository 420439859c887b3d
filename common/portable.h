#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

// For code that both the host and CUDA kernels run. It must be C++20, which is the newest that nvcc has.
#ifdef __CUDACC__
#define SCANSTAIN_PORTABLE __host__ __device__ __forceinline__
#else
#define SCANSTAIN_PORTABLE __attribute__((always_inline)) inline
#endif
/// Lets a GPU's thread wait for the loads of eight rounds at once.
#ifdef __CUDA_ARCH__
#define SCANSTAIN_UNROLL_8 _Pragma("unroll 8")
#else
#define SCANSTAIN_UNROLL_8
#endif

namespace scanstain {

/// Element `index` of the sequence that `seed` names: 32 well-mixed bits, the same on every platform.
SCANSTAIN_PORTABLE constexpr uint32_t hashed_bits(uint32_t seed, uint32_t index) {
  uint32_t x = seed + index * 0x9E3779B9U;
  x = (x ^ x >> 16) * 0x85EBCA6BU;
  x = (x ^ x >> 13) * 0xC2B2AE35U;
  return x ^ x >> 16;
}

/// e^x to within 1e-6 of itself, for x clamped to [-40, 40]. Unlike std::exp, it lets a loop vectorise.
SCANSTAIN_PORTABLE float exponential(float x) {
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves a whole number in the low bits
  x = x < -40 ? -40 : x;
  x = x > 40 ? 40 : x;
  const float shifted = x * 1.44269504F + kRounder, doublings = shifted - kRounder;
  const float rest = x - doublings * 0.693359375F + doublings * 2.12194440e-4F;
  uint32_t bits = 0;
  memcpy(&bits, &shifted, sizeof bits);
  bits = (bits + 127) << 23;
  float power = 0;
  memcpy(&power, &bits, sizeof power);
  return power *
         (1 + rest * (1 + rest * (0.5F + rest * (1.F / 6 + rest * (1.F / 24 + rest * (1.F / 120 + rest / 720))))));
}

SCANSTAIN_PORTABLE float sigmoid(float logit) { return 1 / (1 + exponential(-logit)); }

}  // namespace scanstain
