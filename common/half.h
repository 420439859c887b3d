#pragma once

#include <bit>
#include <cstdint>

namespace scanstain {

/// From the bits of an IEEE half.
inline float from_half(uint16_t half) {
  const uint32_t sign = (half & 0x8000U) << 16, magnitude = (half & 0x7FFFU) << 13;
  if (magnitude >= 0x7C00U << 13) return std::bit_cast<float>(sign | 0x7F800000 | magnitude);
  return std::bit_cast<float>(sign | magnitude) * 0x1p112F;
}

}  // namespace scanstain
