#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>

#include "common/portable.h"

/// Compiles a plain loop for AVX2 as well, and picks the version when the program starts.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define SCANSTAIN_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define SCANSTAIN_VECTORISED
#endif

namespace scanstain {

constexpr float kPi = std::numbers::pi_v<float>;

constexpr int floor_div(int value, int divisor) { return value / divisor - (value % divisor < 0 ? 1 : 0); }
constexpr int ceil_div(int value, int divisor) { return -floor_div(-value, divisor); }
constexpr int round_up(int value, int multiple) { return ceil_div(value, multiple) * multiple; }
constexpr int floor_int(double value) { return static_cast<int>(value) - (value < static_cast<int>(value) ? 1 : 0); }
constexpr int ceil_int(double value) { return -floor_int(-value); }
constexpr int round_int(double value) { return floor_int(value + 0.5); }

constexpr uint32_t fnv1a(std::string_view name) {
  uint32_t hash = 2166136261U;
  for (const char letter : name) hash = (hash ^ static_cast<uint8_t>(letter)) * 16777619U;
  return hash;
}

/// The sequence of `hashed_bits`, uniform in [-1, 1).
constexpr float hashed_noise(uint32_t seed, uint32_t index) {
  return static_cast<float>(hashed_bits(seed, index) >> 8) / (1 << 23) - 1;
}

/// The same sequence, close to normal with unit variance: the sum of four uniform bytes.
constexpr float hashed_bell(uint32_t seed, uint32_t index) {
  const uint32_t bits = hashed_bits(seed, index);
  const auto sum = static_cast<int>((bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24));
  return static_cast<float>(sum - 510) * (1 / 147.8F);
}

/// Random numbers that do not depend on the standard library's distributions, which differ between platforms.
class Random {
 public:
  explicit Random(uint32_t seed, uint32_t stream = 0) : seed_(hashed_bits(hashed_bits(seed, 1), stream)) {}
  int below(size_t count) { return static_cast<int>(hashed_bits(seed_, index_++) % count); }
  float uniform(float low, float high) { return low + (high - low) * (hashed_noise(seed_, index_++) + 1) / 2; }
  float log_uniform(float low, float high) { return low * std::pow(high / low, uniform(0, 1)); }
  bool chance(float probability) { return uniform(0, 1) < probability; }
  float bell() { return hashed_bell(seed_, index_++); }

 private:
  uint32_t seed_;
  uint32_t index_ = 0;
};

}  // namespace scanstain
