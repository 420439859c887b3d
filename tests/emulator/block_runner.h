#pragma once

#include <cstdint>
#include <functional>
#include <map>

namespace scanstain::gpu::emulator {

/// Device allocations, from first byte to end.
using Allocations = std::map<uintptr_t, uintptr_t>;

struct Launch {
  std::function<void(void* shared)> kernel;
  int blocks, shared_bytes;
  /// A warp runs ahead to its next barrier before the next one starts, so each order exposes different races.
  bool reversed;
  const Allocations& allocations;
};

/// Runs every thread of every block as a fiber, and returns the bank conflicts of `load_matrices`. Shared memory starts
/// as NaN; an asynchronous copy makes its destination NaN until it is waited for. Throws on an access out of bounds, a
/// warp whose lanes part ways at a collective, or a barrier that some warp never reaches.
uint64_t run_blocks(const Launch& launch);

}  // namespace scanstain::gpu::emulator
