#pragma once

#include <bit>
#include <cstdint>

#include "common/half.h"
#include "cuda/kernels/arguments.h"

// FP16 on the host, where the oldest supported compiler has no such type.
namespace scanstain::gpu {

/// Rounds to nearest, ties to even.
inline Half to_half(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t sign = bits >> 16 & 0x8000, magnitude = bits & 0x7FFFFFFF;
  if (magnitude >= 0x47800000) return static_cast<Half>(sign | (magnitude > 0x7F800000 ? 0x7E00 : 0x7C00));
  // Below 2^-14, adding one half lines the subnormal's bits up with the end of a float's, and rounds them.
  if (magnitude < 0x38800000)
    return static_cast<Half>(sign | (std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7FF));
  return static_cast<Half>(sign | (magnitude - 0x38000000 + 0xFFF + (magnitude >> 13 & 1)) >> 13);
}

using scanstain::from_half;

}  // namespace scanstain::gpu
