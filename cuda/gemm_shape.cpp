#include "cuda/gemm_shape.h"

#include <algorithm>
#include <array>

namespace scanstain::gpu {

GemmShape::GemmShape(const Node& node, const Shape& in, int in_chunks, const Shape& out)
    : tile_columns(out.channels > 64   ? 128
                   : out.channels > 32 ? 64
                                       : 32),
      out_chunks(chunks_for(out.channels)) {
  const bool has_phases = node.transposed && node.stride == 2;
  const Shape& grid = has_phases ? in : out;
  sweep = {.pixels = static_cast<int>(grid.pixels()),
           .height = grid.height,
           .width = grid.width,
           .taps = has_phases ? 2 : node.kernel,
           .stride = node.transposed ? 1 : node.stride,
           .padding = node.transposed && !has_phases ? node.kernel - 1 - node.padding() : node.padding()};
  tiling = {.phases = has_phases ? 4 : 1,
            .column_tiles = ceil_div(out.channels, tile_columns),
            .steps = ceil_div(sweep.taps * sweep.taps * in_chunks, kStepChunks)};
  // Patches would idle on a map that fills half of them, and on the half of each step that one chunk leaves empty.
  const int covered_pixels = patches_along(grid.height) * patches_along(grid.width) * kPatchSide * kPatchSide;
  in_patches = sweep.taps > 1 && in_chunks > 1 && 2 * grid.height * grid.width > covered_pixels;
  // Small maps have too few tiles to occupy a GPU, so their depth is split until an image has this many rows.
  constexpr int kWantedRowsAnImage = 256, kFewestSteps = 16;
  tiling.splits = in_patches ? 1
                             : std::max(1, std::min(kWantedRowsAnImage / (grid.height * grid.width * tiling.phases),
                                                    tiling.steps / kFewestSteps));
}

size_t GemmShape::workspace_bytes() const {
  return tiling.splits == 1 ? 0
                            : sizeof(float) * kChunkHalves * out_chunks * sweep.pixels * tiling.phases * tiling.splits;
}

KernelId GemmShape::kernel(KernelId widest) const {
  return static_cast<KernelId>(static_cast<int>(widest) + (tile_columns == 128 ? 0 : tile_columns == 64 ? 1 : 2));
}

void GemmShape::enqueue(Stream& stream, const Sources& sources, const Half* weights, const Destination& destination,
                        std::byte* workspace) const {
  auto* split_sums = reinterpret_cast<float*>(workspace);
  ConvolutionArguments arguments{sources, weights, columns(), destination, split_sums, sweep, tiling};
  if (in_patches) {
    const int groups = ceil_div(out_chunks * kChunkHalves, kGroupColumns);
    const bool is_narrow = groups == 1 || groups == 3;
    arguments.tiling.column_tiles = is_narrow ? groups : ceil_div(groups, 2);
    const int images = sweep.pixels / sweep.height / sweep.width;
    const int patches = images * patches_along(sweep.height) * patches_along(sweep.width);
    stream.launch(sweep.taps == 3 ? (is_narrow ? KernelId::kPatch3x3By32 : KernelId::kPatch3x3By64)
                                  : (is_narrow ? KernelId::kPatch2x2By32 : KernelId::kPatch2x2By64),
                  patches * tiling.phases * arguments.tiling.column_tiles, arguments);
    return;
  }
  stream.launch(kernel(KernelId::kConvolution128), tiling.blocks(sweep.pixels), arguments);
  const int chunks = sweep.pixels * tiling.phases * out_chunks;
  if (tiling.splits > 1)
    stream.launch(KernelId::kSumSplits, blocks_for(chunks),
                  SumSplitsArguments{split_sums, destination, tiling.splits, chunks});
}

Sources join_sources(const std::vector<std::pair<const Half*, int>>& tensors, const Shape& shape, float slope) {
  std::array<const Half*, kMaxSources> data{};
  std::array<int, kMaxSources> ends{};
  int chunks = 0;
  for (size_t i = 0; i < kMaxSources; ++i) {
    if (i < tensors.size()) {
      data[i] = tensors[i].first;
      chunks += chunks_for(tensors[i].second);
    }
    ends[i] = chunks;
  }
  return {data[0], data[1], data[2], ends[0], ends[1], ends[2], shape.height, shape.width, slope};
}

}  // namespace scanstain::gpu
