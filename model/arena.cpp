#include "model/arena.h"

#include <algorithm>
#include <map>

#include "common/error.h"

namespace scanstain {

ArenaLayout lay_out_arena(const Graph& graph, const std::vector<size_t>& tensor_bytes) {
  constexpr size_t kAlignmentBytes = 256, kLimitGib = 16;
  const size_t count = tensor_bytes.size();
  std::vector<size_t> last_reader(count, 0);
  for (size_t tensor = 1; tensor < count; ++tensor)
    for (const int source : graph.nodes[tensor - 1].sources) last_reader[source] = tensor;
  for (const int output : graph.outputs) last_reader[output] = count;

  ArenaLayout layout;
  std::vector<size_t> ends;
  for (size_t tensor = 0; tensor < count; ++tensor) {
    std::map<size_t, size_t> occupied;
    for (size_t earlier = 0; earlier < tensor; ++earlier)
      if (last_reader[earlier] >= tensor) occupied[layout.offsets_bytes[earlier]] = ends[earlier];
    const size_t bytes = (tensor_bytes[tensor] + kAlignmentBytes - 1) / kAlignmentBytes * kAlignmentBytes;
    size_t offset = 0;
    for (const auto& [start, end] : occupied) {
      if (offset + bytes <= start) break;
      offset = end;
    }
    layout.offsets_bytes.push_back(offset);
    ends.push_back(offset + bytes);
    layout.total_bytes = std::max(layout.total_bytes, ends.back());
  }
  if (layout.total_bytes > kLimitGib << 30)
    throw Error("the network needs ", layout.total_bytes >> 30, " GiB for one batch, and the limit is ", kLimitGib,
                " GiB; use a smaller batch or image");
  return layout;
}

}  // namespace scanstain
