#include "cuda/kernel_layers.h"

#include <algorithm>

namespace scanstain::gpu {
namespace {

constexpr int kStepHalves = kStepChunks * kChunkHalves;

class GemmLayer final : public Layer {
 public:
  GemmLayer(Device& device, const FoldedNode& folded)
      : tile_columns_(folded.out.channels > 64   ? 128
                      : folded.out.channels > 32 ? 64
                                                 : 32),
        shifts_(folded.upload_shifts(device)) {
    const Node& node = folded.node;
    const Shape& grid = node.transposed ? folded.in : folded.out;
    ConvolutionArguments& a = arguments_;
    a.destination = {nullptr, as<float>(shifts_), folded.out_chunks(), node.tanh};
    a.rows = static_cast<int>(grid.pixels());
    a.grid_height = grid.height;
    a.grid_width = grid.width;
    a.taps = node.transposed ? 2 : node.kernel;
    a.stride = node.transposed ? 1 : node.stride;
    a.padding = node.padding();
    a.phases = node.transposed ? 4 : 1;
    a.column_tiles = ceil_div(folded.out.channels, tile_columns_);
    a.steps = ceil_div(a.taps * a.taps * folded.in_chunks(), kStepChunks);
    // Small maps have too few tiles to occupy a GPU, so their depth is split until an image has this many rows.
    constexpr int kWantedRowsAnImage = 256, kFewestSteps = 16;
    a.splits =
        std::max(1, std::min(kWantedRowsAnImage / (grid.height * grid.width * a.phases), a.steps / kFewestSteps));
    weights_ = upload(device, pack(folded));
    a.weights = as<Half>(weights_);
  }

  size_t workspace_bytes() const override {
    return arguments_.splits == 1 ? 0 : sizeof(float) * kChunkHalves * output_chunks() * arguments_.splits;
  }

  void enqueue(Stream& stream, const Bindings& bindings) const override {
    ConvolutionArguments a = arguments_;
    a.sources = bindings.sources;
    a.destination.data = bindings.output;
    a.split_sums = reinterpret_cast<float*>(bindings.workspace);
    const KernelId kernel = tile_columns_ == 128  ? KernelId::kConvolution128
                            : tile_columns_ == 64 ? KernelId::kConvolution64
                                                  : KernelId::kConvolution32;
    stream.launch(kernel, ceil_div(a.rows, kTileRows) * a.splits * a.phases * a.column_tiles, a);
    if (a.splits > 1)
      stream.launch(KernelId::kSumSplits, blocks_for(output_chunks()),
                    SumSplitsArguments{a.split_sums, a.destination, a.splits, output_chunks()});
  }

 private:
  int output_chunks() const { return arguments_.rows * arguments_.phases * arguments_.destination.chunks; }

  std::vector<Half> pack(const FoldedNode& folded) const {
    const ConvolutionArguments& a = arguments_;
    const int columns = a.column_tiles * tile_columns_, channels = folded.in_chunks() * kChunkHalves;
    const auto kernel_index = [&](int tap, int phase) { return folded.node.transposed ? 3 - phase - 2 * tap : tap; };
    std::vector<Half> packed(static_cast<size_t>(a.phases) * a.steps * columns * kStepHalves);
    for (int column = 0; column < columns; ++column)
      for (int phase = 0; phase < a.phases; ++phase)
        for (int tap = 0; tap < a.taps * a.taps; ++tap) {
          const int y = kernel_index(tap / a.taps, phase / 2), x = kernel_index(tap % a.taps, phase % 2);
          for (int channel = 0; channel < channels; ++channel) {
            const size_t depth = tap * channels + channel, step = depth / kStepHalves + size_t{1} * phase * a.steps;
            packed[(step * columns + column) * kStepHalves + depth % kStepHalves] =
                folded.weight(channel_of_column(column), channel, y, x);
          }
        }
    return packed;
  }

  int tile_columns_;
  Memory shifts_, weights_;
  ConvolutionArguments arguments_{};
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
