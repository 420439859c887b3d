#pragma once

// All that kernels know of the hardware: sm_80 instructions only, so that every GPU runs the source a Jetson runs.
// Compiled by anything but nvcc, the same names come from the emulator.
#include "cuda/kernels/arguments.h"

namespace scanstain::gpu {

/// Eight halves, two in each word, the first in the low bits.
struct alignas(16) Chunk {
  uint32_t words[4];
};
struct alignas(16) FloatQuad {
  float values[4];
};

}  // namespace scanstain::gpu

#ifndef __CUDACC__
#include "tests/emulator/hardware.h"
#else
#include <cuda_fp16.h>

#define SCANSTAIN_DEVICE __device__ __forceinline__
#define SCANSTAIN_UNROLL _Pragma("unroll")

namespace scanstain::gpu {

SCANSTAIN_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
SCANSTAIN_DEVICE int block_index() { return static_cast<int>(blockIdx.x); }
SCANSTAIN_DEVICE void barrier() { __syncthreads(); }
SCANSTAIN_DEVICE float shuffle_xor(float value, int mask) { return __shfl_xor_sync(0xFFFFFFFF, value, mask); }

/// Global memory.
SCANSTAIN_DEVICE float load(const float* address) { return *address; }
SCANSTAIN_DEVICE uint32_t load(const uint32_t* address) { return *address; }
SCANSTAIN_DEVICE Half load(const Half* address) { return *address; }
SCANSTAIN_DEVICE Chunk load(const Chunk* address) {
  const uint4 words = *reinterpret_cast<const uint4*>(address);
  return {{words.x, words.y, words.z, words.w}};
}
SCANSTAIN_DEVICE FloatQuad load(const FloatQuad* address) {
  const float4 values = *reinterpret_cast<const float4*>(address);
  return {{values.x, values.y, values.z, values.w}};
}
SCANSTAIN_DEVICE void store(float* address, float value) { *address = value; }
SCANSTAIN_DEVICE void store(Chunk* address, const Chunk& c) {
  *reinterpret_cast<uint4*>(address) = make_uint4(c.words[0], c.words[1], c.words[2], c.words[3]);
}
SCANSTAIN_DEVICE void store(FloatQuad* address, const FloatQuad& q) {
  *reinterpret_cast<float4*>(address) = make_float4(q.values[0], q.values[1], q.values[2], q.values[3]);
}

SCANSTAIN_DEVICE uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Starts copying a chunk from global to shared memory, or zeros if it is not `valid`.
SCANSTAIN_DEVICE void copy_async(Chunk* to, const Chunk* from, bool valid) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
               "l"(__cvta_generic_to_global(from)), "r"(valid ? 16 : 0)
               : "memory");
}
SCANSTAIN_DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
/// Waits for all of this thread's committed groups but the latest `kPending`.
template <int kPending>
SCANSTAIN_DEVICE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

/// Four 8 x 8 matrices from shared memory. Lane 8 m + r points to row r of matrix m, and receives in word m the
/// columns 2 (lane % 4) and the next of row lane / 4.
SCANSTAIN_DEVICE Chunk load_matrices(const Chunk* row) {
  Chunk result;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(result.words[0]), "=r"(result.words[1]), "=r"(result.words[2]), "=r"(result.words[3])
               : "r"(shared_address(row))
               : "memory");
  return result;
}

/// The same with each matrix transposed: word m has the rows 2 (lane % 4) and the next of column lane / 4.
SCANSTAIN_DEVICE Chunk load_transposed_matrices(const Chunk* row) {
  Chunk result;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(result.words[0]), "=r"(result.words[1]), "=r"(result.words[2]), "=r"(result.words[3])
               : "r"(shared_address(row))
               : "memory");
  return result;
}

/// sums (16 x 8) += a (16 x 16) b (16 x 8). With g = lane / 4 and k = 2 (lane % 4), a lane holds pairs that start at:
/// a (g, k), (g + 8, k), (g, k + 8), (g + 8, k + 8); b (k, g), (k + 8, g); sums (g, k), (g + 8, k).
SCANSTAIN_DEVICE void multiply_add(float (&sums)[4], const Chunk& a, uint32_t b_low, uint32_t b_high) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]), "r"(b_low), "r"(b_high));
}

SCANSTAIN_DEVICE __half2 as_halves(uint32_t word) {
  __half2 halves;
  memcpy(static_cast<void*>(&halves), &word, sizeof word);
  return halves;
}
SCANSTAIN_DEVICE uint32_t as_word(__half2 halves) {
  uint32_t word;
  memcpy(&word, &halves, sizeof word);
  return word;
}
SCANSTAIN_DEVICE uint32_t pack_halves(float low, float high) { return as_word(__floats2half2_rn(low, high)); }
SCANSTAIN_DEVICE float low_half(uint32_t word) { return __low2float(as_halves(word)); }
SCANSTAIN_DEVICE float high_half(uint32_t word) { return __high2float(as_halves(word)); }
/// max(x, slope x) on two halves.
SCANSTAIN_DEVICE uint32_t leaky_relu(uint32_t word, uint32_t slopes) {
  return as_word(__hmax2(as_halves(word), __hmul2(as_halves(word), as_halves(slopes))));
}

}  // namespace scanstain::gpu
#endif
