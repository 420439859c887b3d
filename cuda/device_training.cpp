#include "cuda/device_training.h"

#include <array>
#include <optional>

#include "cuda/gemm_shape.h"
#include "cuda/kernels/training_arguments.h"

namespace scanstain::gpu {
namespace {

Half* halves(const Tensor& tensor) { return as<Half>(tensor.memory); }

Sources joined(const std::vector<Tensor>& tensors, float slope) {
  std::vector<std::pair<const Half*, int>> parts;
  parts.reserve(tensors.size());
  for (const Tensor& tensor : tensors) parts.emplace_back(halves(tensor), tensor.shape.channels);
  return join_sources(parts, tensors.front().shape, slope);
}

constexpr int kLanes = 16;

/// What all layers share. A lane's workspace is allocated at its first use, when they have said how much they need.
struct Context {
  std::shared_ptr<Device> device;
  std::unique_ptr<Stream> stream;
  std::array<Memory, 1 + kLanes> workspaces;  // the main lane's first
  size_t workspace_bytes = 1;
  int lane = 0;  // as an index of those

  const Memory& workspace() {
    if (!workspaces.at(lane)) workspaces.at(lane) = device->allocate(workspace_bytes);
    return workspaces.at(lane);
  }
};

int stored_chunks(const ChannelRuns& runs) {
  return chunks_for(runs.counts[0]) + chunks_for(runs.counts[1]) + chunks_for(runs.counts[2]);
}

/// A convolution or its adjoint, with its own FP16 copy of the weights.
struct Product {
  GemmShape shape;
  Filters filters{};
  Memory packed;

  /// `in` and `out` give sizes, and the runs give channels.
  Product(Context& context, const Node& node, const Shape& in, ChannelRuns ins, const Shape& out, ChannelRuns outs)
      : shape(node, in, stored_chunks(ins), {out.batch, out.height, out.width, stored_chunks(outs) * kChunkHalves}),
        packed(context.device->allocate_zeros(shape.weight_halves() * sizeof(Half))) {
    const auto real = [](const ChannelRuns& runs) { return runs.counts[0] + runs.counts[1] + runs.counts[2]; };
    const int taps = node.kernel * node.kernel;
    filters = {.ins = ins,
               .outs = outs,
               .in_stride = node.transposed ? real(outs) * taps : taps,
               .out_stride = node.transposed ? taps : real(ins) * taps,
               .in_chunks = stored_chunks(ins),
               .columns = shape.columns(),
               .taps = shape.sweep.taps,
               .phases = shape.tiling.phases,
               .flipped = node.transposed};
    context.workspace_bytes = std::max(context.workspace_bytes, shape.workspace_bytes());
  }

  void load(Stream& stream, const float* masters) const {
    stream.launch(KernelId::kPackWeights, blocks_for(filters.in_chunks * filters.columns),
                  PackWeightsArguments{masters, as<Half>(packed), filters, shape.tiling.steps});
  }
  void run(Context& context, const Sources& sources, const float* biases, const Tensor& output) const {
    shape.enqueue(*context.stream, sources, as<Half>(packed), {halves(output), biases, shape.out_chunks, false},
                  context.workspace().get());
  }
};

ChannelRuns runs_of(const Graph& graph, const Node& node) {
  ChannelRuns runs{};
  for (size_t i = 0; i < node.sources.size(); ++i) runs.counts[i] = graph.channels(node.sources[i]);
  return runs;
}

class KernelLayer final : public TrainingLayer {
 public:
  KernelLayer(Context& context, const Node& node, const Shape& in, ChannelRuns ins, const Shape& out,
              bool with_input_gradient)
      : context_(context), slope_(node.input_slope), forward_(context, node, in, ins, out, {{node.channels}}) {
    if (with_input_gradient) {
      Node adjoint = node;  // (out, in) of a convolution's weights is (in, out) of its transpose's
      adjoint.transposed = !node.transposed;
      backward_.emplace(context, adjoint, out, ChannelRuns{{node.channels}}, in, ins);
    }
    // A layer with few weights has few tiles, so its pixels are split until there are enough blocks for a large GPU.
    constexpr int kWantedBlocks = 512, kFewestSteps = 8;
    tiling_ = forward_.shape.tiling;
    tiling_.steps = ceil_div(forward_.shape.sweep.pixels, kStepChunks * kChunkHalves);
    tiling_.splits = 1;
    tiling_.splits = std::max(1, std::min(kWantedBlocks / tiling_.blocks(depth()), tiling_.steps / kFewestSteps));
    context.workspace_bytes = std::max(
        context.workspace_bytes, sizeof(float) * tiling_.splits * tiling_.phases * depth() * forward_.filters.columns);
  }

  void load(const float* weights, const float* biases) override {
    biases_ = biases;
    forward_.load(*context_.stream, weights);
    if (backward_) backward_->load(*context_.stream, weights);
  }
  void forward(const std::vector<Tensor>& sources, const Tensor& output) override {
    forward_.run(context_, joined(sources, slope_), biases_, output);
  }
  void input_gradient(const Tensor& output_gradient, const Tensor& result) override {
    backward_.value().run(context_, joined({output_gradient}, 1), nullptr, result);
  }
  void weight_gradient(const std::vector<Tensor>& sources, const Tensor& output_gradient, bool adds,
                       float* gradient) override {
    const GemmShape& shape = forward_.shape;
    auto* split_sums = as<float>(context_.workspace());
    context_.stream->launch(shape.kernel(KernelId::kWeightGradient128), tiling_.blocks(depth()),
                            WeightGradientArguments{joined(sources, slope_), halves(output_gradient), shape.out_chunks,
                                                    split_sums, shape.sweep, tiling_});
    context_.stream->launch(KernelId::kUnpackGradient,
                            blocks_for(tiling_.phases * depth() * output_gradient.shape.channels),
                            UnpackGradientArguments{split_sums, gradient, forward_.filters, tiling_.splits, adds});
  }

 private:
  int depth() const {
    return forward_.filters.taps * forward_.filters.taps * forward_.filters.in_chunks * kChunkHalves;
  }

  Context& context_;
  float slope_;
  Product forward_;
  std::optional<Product> backward_;
  Tiling tiling_{};  // of the weights' gradient
  const float* biases_ = nullptr;
};

class KernelTrainingDevice final : public TrainingDevice {
 public:
  KernelTrainingDevice(const std::shared_ptr<Device>& device, const TeamFactory& join)
      : context_{device, device->open_stream()},
        team_(join ? join(*context_.stream) : std::make_unique<Team>()),
        block_sums_(device->allocate(sizeof(float) * kMostBlocks * (1 + kLanes))) {}
  /// A library's communicator cannot end before the graphs that use it.
  ~KernelTrainingDevice() override { context_.stream.reset(); }

  std::string name() const override { return "cuda"; }
  Precision precision() const override { return Precision::kFloat16; }
  bool is_gpu() const override { return true; }
  Team& team() override { return *team_; }
  Memory allocate(size_t bytes) override { return context_.device->allocate_zeros(bytes); }
  int stored_channels(int channels) const override { return round_up(channels, kChunkHalves); }
  size_t value_bytes() const override { return sizeof(Half); }
  void copy(void* to, const void* from, size_t bytes) override { context_.device->copy(to, from, bytes); }

  std::unique_ptr<TrainingLayer> make_layer(const Graph& graph, const Node& node, const std::vector<Shape>& shapes,
                                            bool with_input_gradient) override {
    const Shape& in = shapes[node.sources.front()];
    const Shape out{in.batch, node.output_side(in.height), node.output_side(in.width), node.channels};
    return std::make_unique<KernelLayer>(context_, node, in, runs_of(graph, node), out, with_input_gradient);
  }

  std::function<void()> record(std::function<void()> operations) override {
    context_.workspaces = {};
    context_.stream->record(operations);
    return [this] { context_.stream->replay(); };
  }

  void aside(int lane, const std::function<void()>& work) override {
    context_.lane = 1 + lane;
    context_.stream->aside(lane, work);
    context_.lane = 0;
  }
  void rejoin() override { context_.stream->rejoin(); }
  int lanes() const override { return kLanes; }

  void run(const formulas::Formula& formula, int count, float* total) override {
    if (count == 0) return;
    if (const auto* product = std::get_if<formulas::MatrixProduct>(&formula);
        product != nullptr && product->transposes) {
      const RowProductsArguments arguments{*product, count / product->columns};
      context_.stream->launch(KernelId::kRowProducts, blocks_for(arguments.warps() * kWarpLanes), arguments);
      return;
    }
    const int blocks = std::min(kMostBlocks, blocks_for(count));
    const auto kernel = static_cast<KernelId>(static_cast<size_t>(KernelId::kFirstFormula) + formula.index());
    float* block_sums =
        total == nullptr ? nullptr : as<float>(block_sums_, sizeof(float) * kMostBlocks * context_.lane);
    std::visit(
        [&]<class Formula>(const Formula& chosen) {
          context_.stream->launch(kernel, blocks, FormulaArguments<Formula>{chosen, count, blocks, block_sums});
        },
        formula);
    if (total != nullptr) context_.stream->launch(KernelId::kTotal, 1, TotalArguments{block_sums, total, blocks});
  }

  void map(const formulas::TensorMap& map, const Tensor& a, const Tensor& b, const Tensor& result,
           int first_channel) override {
    const Shape& shape = result.shape;
    context_.stream->launch(KernelId::kTensorMap, blocks_for(total_chunks(shape)),
                            TensorMapArguments{map, halves(a) + first_channel, halves(b), halves(result),
                                               chunks_for(a.shape.channels), chunks_for(shape.channels), shape.channels,
                                               shape.height * shape.width, total_chunks(shape)});
  }

  void sum_slices(const Tensor& a, const Tensor& b, bool centres_a, formulas::SliceSums* sums) override {
    const formulas::Slices slices = slices_of(a.shape);
    const int chunks = chunks_for(slices.channels);
    context_.stream->launch(KernelId::kSliceSums, slices.in_group() * ceil_div(chunks, 2),
                            SliceSumsArguments{halves(a), halves(b), sums, slices, chunks, centres_a});
  }

  void import_floats(FloatChannels from, const Tensor& to) override {
    convert(KernelId::kImport, from, to, total_chunks(to.shape));
  }
  void export_floats(const Tensor& from, FloatChannels to) override {
    convert(KernelId::kExport, to, from, static_cast<int>(from.shape.elements()));
  }

 private:
  static constexpr int kMostBlocks = 4096;

  void convert(KernelId kernel, FloatChannels floats, const Tensor& tensor, int count) const {
    const int channels = tensor.shape.channels;
    context_.stream->launch(
        kernel, blocks_for(count),
        ConversionArguments{
            {floats.first, channels, floats.pixel_stride, nullptr}, halves(tensor), chunks_for(channels), count});
  }

  Context context_;
  std::unique_ptr<Team> team_;
  Memory block_sums_;
};

}  // namespace

std::unique_ptr<TrainingDevice> make_training_device(const std::shared_ptr<Device>& device, const TeamFactory& join) {
  return std::make_unique<KernelTrainingDevice>(device, join);
}

}  // namespace scanstain::gpu
