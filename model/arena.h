#pragma once

#include <vector>

#include "model/graph.h"

namespace scanstain {

/// Where each tensor lives in one block of memory. Tensors that are never alive together share space.
struct ArenaLayout {
  std::vector<size_t> offsets_bytes;
  size_t total_bytes = 0;
};

/// Takes a size for each of the graph's tensors. Throws if the arena would pass 16 GiB.
ArenaLayout lay_out_arena(const Graph& graph, const std::vector<size_t>& tensor_bytes);

}  // namespace scanstain
