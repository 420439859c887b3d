#include "cuda/kernel_layers.h"

#include "cuda/gemm_shape.h"

namespace scanstain::gpu {
namespace {

constexpr int kStepHalves = kStepChunks * kChunkHalves;

class GemmLayer final : public Layer {
 public:
  GemmLayer(Device& device, const FoldedNode& folded)
      : shape_(folded.node, folded.in, folded.in_chunks(), folded.out),
        tanh_(folded.node.tanh),
        shifts_(folded.upload_shifts(device)),
        weights_(upload(device, pack(folded))) {}

  size_t workspace_bytes() const override { return shape_.workspace_bytes(); }

  void enqueue(Stream& stream, const Bindings& bindings) const override {
    shape_.enqueue(stream, bindings.sources, as<Half>(weights_),
                   {bindings.output, as<float>(shifts_), shape_.out_chunks, tanh_}, bindings.workspace);
  }

 private:
  std::vector<Half> pack(const FoldedNode& folded) const {
    const int columns = shape_.columns(), channels = folded.in_chunks() * kChunkHalves;
    const int taps = shape_.sweep.taps, phases = shape_.tiling.phases, kernel = folded.node.kernel;
    std::vector<Half> packed(shape_.weight_halves());
    for (int column = 0; column < columns; ++column)
      for (int phase = 0; phase < phases; ++phase)
        for (int tap = 0; tap < taps * taps; ++tap) {
          const int offset = kernel_offset(taps, phases, folded.node.transposed, phase, tap);
          for (int channel = 0; channel < channels; ++channel) {
            const size_t depth = (phase * shape_.tiling.steps * kStepHalves) + tap * channels + channel;
            packed[(depth / kChunkHalves * columns + column) * kChunkHalves + depth % kChunkHalves] =
                folded.weight(channel_of_column(column), channel, offset / kernel, offset % kernel);
          }
        }
    return packed;
  }

  GemmShape shape_;
  bool tanh_;
  Memory shifts_, weights_;
};

class ThinInputLayer final : public Layer {
 public:
  ThinInputLayer(Device& device, const FoldedNode& folded) : shifts_(folded.upload_shifts(device)) {
    std::vector<Half> packed;
    for (int first = 0; first < folded.out.channels; first += kGroupColumns)
      for (int channel = 0; channel < folded.in.channels; ++channel)
        for (int column = first; column < first + kGroupColumns; ++column)
          for (int tap = 0; tap < 16; ++tap)
            packed.push_back(folded.weight(channel_of_column(column), channel, tap / 4, tap % 4));
    weights_ = upload(device, packed);
    arguments_ = {.weights = as<Half>(weights_),
                  .destination = {nullptr, as<float>(shifts_), folded.out_chunks(), folded.node.tanh},
                  .rows = static_cast<int>(folded.out.pixels()),
                  .height = folded.in.height,
                  .width = folded.in.width,
                  .slope = folded.node.input_slope};
  }

  bool reads_floats() const override { return true; }

  void enqueue(Stream& stream, const Bindings& bindings) const override {
    ThinInputArguments a = arguments_;
    a.source = bindings.float_source;
    a.destination.data = bindings.output;
    stream.launch(KernelId::kThinInput, ceil_div(a.rows, kThinBlockRows), a);
  }

 private:
  Memory shifts_, weights_;
  ThinInputArguments arguments_{};
};

class ThinOutputLayer final : public Layer {
 public:
  ThinOutputLayer(Device& device, const FoldedNode& folded)
      : shifts_(folded.upload_shifts(device)),
        rows_(folded.in.batch * (folded.in.height + 1) * (folded.in.width + 1)),
        tanh_(folded.node.tanh) {
    std::vector<Half> packed;
    for (int tap = 0; tap < 4; ++tap)
      for (int first = 0; first < folded.in_chunks() * kChunkHalves; first += kStepHalves)
        for (int column = 0; column < 8; ++column)
          for (int channel = first; channel < first + kStepHalves; ++channel)
            packed.push_back(
                folded.weight(column % 2, channel, column / 4 + 2 - tap / 2 * 2, column / 2 % 2 + 2 - tap % 2 * 2));
    weights_ = upload(device, packed);
  }

  bool writes_floats() const override { return true; }

  void enqueue(Stream& stream, const Bindings& bindings) const override {
    stream.launch(KernelId::kThinOutput, ceil_div(rows_, kThinBlockRows),
                  ThinOutputArguments{bindings.sources, as<Half>(weights_), as<float>(shifts_), bindings.float_output,
                                      rows_, tanh_});
  }

 private:
  Memory shifts_, weights_;
  int rows_;
  bool tanh_;
};

}  // namespace

std::unique_ptr<Layer> KernelLayers::make_layer(Device& device, const FoldedNode& folded, Ends ends) const {
  const Node& node = folded.node;
  if (ends.float_source && node.stride == 2 && !node.transposed && folded.in.channels <= kMostThinInputs)
    return std::make_unique<ThinInputLayer>(device, folded);
  if (ends.float_output && node.transposed && node.channels <= kMostThinOutputs && node.norm != Norm::kInstance)
    return std::make_unique<ThinOutputLayer>(device, folded);
  return std::make_unique<GemmLayer>(device, folded);
}

}  // namespace scanstain::gpu
