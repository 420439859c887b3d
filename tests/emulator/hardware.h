#pragma once

// The emulated side of cuda/kernels/hardware.h, which describes each call and includes this file.
#include <cstddef>

#include "cuda/half.h"
#include "cuda/kernels/hardware.h"

#define SCANSTAIN_DEVICE inline
#define SCANSTAIN_UNROLL

namespace scanstain::gpu {

int thread_index();
int block_index();
void barrier();
float shuffle_xor(float value, int mask);

/// Throws unless the bytes are aligned to their size and lie within one device allocation.
void check_global_access(const void* address, size_t bytes);

template <class Value>
Value load(const Value* address) {
  check_global_access(address, sizeof(Value));
  Value value;
  __builtin_memcpy(&value, address, sizeof value);
  return value;
}
template <class Value>
void store(Value* address, const Value& value) {
  check_global_access(address, sizeof(Value));
  __builtin_memcpy(address, &value, sizeof value);
}

void copy_async(Chunk* to, const Chunk* from, bool valid);
void commit_copies();
void land_copies(size_t pending_groups);
template <int kPending>
void wait_for_copies() {
  land_copies(kPending);
}

Chunk load_matrices(const Chunk* row);
Chunk load_transposed_matrices(const Chunk* row);
void multiply_add(float (&sums)[4], const Chunk& a, uint32_t b_low, uint32_t b_high);

inline uint32_t pack_halves(float low, float high) { return to_half(low) | static_cast<uint32_t>(to_half(high)) << 16; }
inline float low_half(uint32_t word) { return from_half(static_cast<Half>(word)); }
inline float high_half(uint32_t word) { return from_half(static_cast<Half>(word >> 16)); }
inline uint32_t leaky_relu(uint32_t word, uint32_t slopes) {
  const float low = low_half(word), high = high_half(word);
  return pack_halves(low < 0 ? low * low_half(slopes) : low, high < 0 ? high * high_half(slopes) : high);
}

}  // namespace scanstain::gpu
