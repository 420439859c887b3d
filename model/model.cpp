#include "model/model.h"

#include "model/architectures.h"

namespace scanstain {

WindowGrid window_grid(const Graph& graph) {
  constexpr int kCorePx = 512, kLargestHaloPx = 192;
  const std::optional<int> halo = graph.halo_px();
  // The grid may start up to one alignment before the slide; with that to spare, round sizes need no extra windows.
  if (halo && *halo <= kLargestHaloPx) return {kCorePx + graph.alignment_px(), *halo, false};
  const int side = std::max(kPaperPatchPx, graph.alignment_px());
  return {side * 3 / 4, side / 8, true};
}

}  // namespace scanstain
