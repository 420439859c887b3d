#include "cuda/library_layer.h"

namespace scanstain::gpu {

LibraryLayer::LibraryLayer(Device& device, const FoldedNode& folded)
    : node_(folded.node),
      in_{folded.in.batch, folded.in.height, folded.in.width, folded.in_chunks() * kChunkHalves},
      out_{folded.out.batch, folded.out.height, folded.out.width, folded.out_chunks() * kChunkHalves},
      shifts_(folded.upload_shifts(device)) {
  const bool transposed = node_.transposed;
  std::vector<Half> filters;
  for (int outer = 0; outer < (transposed ? in_ : out_).channels; ++outer)
    for (int tap = 0; tap < node_.kernel * node_.kernel; ++tap)
      for (int inner = 0; inner < (transposed ? out_ : in_).channels; ++inner)
        filters.push_back(folded.weight(transposed ? inner : outer, transposed ? outer : inner, tap / node_.kernel,
                                        tap % node_.kernel));
  filters_ = upload(device, filters);
}

void LibraryLayer::enqueue(Stream& stream, const Bindings& bindings) const {
  const auto join = [&](const Sources& sources, const Destination& destination, const Shape& shape) {
    const auto chunks = static_cast<int>(shape.elements() / kChunkHalves);
    stream.launch(KernelId::kJoin, blocks_for(chunks), JoinArguments{sources, destination, chunks});
  };
  const Half* input = bindings.sources.first;
  if (node_.sources.size() > 1 || node_.input_slope != 1) {
    auto* joined = reinterpret_cast<Half*>(bindings.workspace);
    join(bindings.sources, {joined, nullptr, bindings.sources.chunks, false}, in_);
    input = joined;
  }
  convolve(stream, bindings.library, input, as<Half>(filters_), bindings.output, bindings.workspace + joined_bytes());
  if (!node_.bias && !node_.tanh && node_.norm != Norm::kBatch) return;
  const int chunks = out_.channels / kChunkHalves;
  join({bindings.output, nullptr, nullptr, chunks, chunks, chunks, out_.height, out_.width, 1},
       {bindings.output, as<float>(shifts_), chunks, node_.tanh}, out_);
}

}  // namespace scanstain::gpu
