#include "cuda/device_backend.h"

#include <algorithm>

#include "common/error.h"
#include "cuda/gemm_shape.h"
#include "model/arena.h"

namespace scanstain::gpu {
namespace {

/// The input's scaling travels in front of its pixels, in the same copy.
constexpr size_t kHeaderBytes = 256;

struct DevicePlan final : Plan {
  std::shared_ptr<Device> device;
  std::shared_ptr<LayerFactory> factory;
  Graph graph;
  std::vector<Shape> shapes;
  std::vector<std::unique_ptr<Layer>> layers;
  /// A tensor is made as float32 (the input, and thin outputs) or as halves, and is converted if a reader needs it.
  std::vector<bool> made_as_floats{true}, needed_as_halves;
  ArenaLayout arena;
  size_t workspace_bytes = 1;

  DevicePlan(std::shared_ptr<Device> on, std::shared_ptr<LayerFactory> layer_factory, const Network& network,
             const Shape& input)
      : device(std::move(on)),
        factory(std::move(layer_factory)),
        graph(network.graph),
        shapes(graph.shapes(input.batch, input.height, input.width)),
        needed_as_halves(shapes.size()) {
    for (const Shape& shape : shapes)  // kernels index with 32 bits
      if (shape.pixels() * round_up(shape.channels, kChunkHalves) >= size_t{1} << 30)
        throw Error("a tensor would have more than 2^30 values; use a smaller --batch");
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      const std::vector<int>& sources = graph.nodes[i].sources;
      const LayerFactory::Ends ends{sources.size() == 1 && made_as_floats[sources.front()],
                                    std::count(graph.outputs.begin(), graph.outputs.end(), i + 1) == 1};
      const Layer& layer = *layers.emplace_back(factory->make_layer(*device, FoldedNode(network, i, shapes), ends));
      made_as_floats.push_back(layer.writes_floats());
      needed_as_halves[i + 1] = !layer.writes_floats();
      for (const int source : sources) needed_as_halves[source] = needed_as_halves[source] || !layer.reads_floats();
      workspace_bytes = std::max(workspace_bytes, layer.workspace_bytes());
    }
    std::vector<size_t> bytes;
    bytes.reserve(shapes.size());
    for (size_t i = 0; i < shapes.size(); ++i)
      bytes.push_back(sizeof(Half) * kChunkHalves * (needed_as_halves[i] ? total_chunks(shapes[i]) : 1));
    arena = lay_out_arena(graph, bytes);
  }

  Precision precision() const override { return Precision::kFloat16; }
  std::unique_ptr<Session> open_session(int threads) const override;
};

class DeviceSession final : public Session {
 public:
  explicit DeviceSession(const DevicePlan& plan)
      : plan_(plan),
        input_floats_(plan.shapes[0].elements()),
        output_floats_(plan.graph.output_shape(plan.shapes[0]).elements()),
        stream_(plan.device->open_stream()),
        library_(plan.factory->open_library(*stream_)) {
    Device& device = *plan.device;
    const size_t input_bytes = kHeaderBytes + input_floats_ * sizeof(float),
                 output_bytes = output_floats_ * sizeof(float);
    pinned_input_ = device.allocate_pinned(input_bytes);
    pinned_output_ = device.allocate_pinned(output_bytes);
    input_ = device.allocate(input_bytes);
    output_ = device.allocate(output_bytes);
    arena_ = device.allocate(plan.arena.total_bytes);
    workspace_ = device.allocate(plan.workspace_bytes);
    stream_->record([&] {
      stream_->copy(input_.get(), pinned_input_.get(), input_bytes);
      enqueue_graph();
      stream_->copy(pinned_output_.get(), output_.get(), output_bytes);
    });
  }

  std::span<float> input() override { return {as<float>(pinned_input_, kHeaderBytes), input_floats_}; }

  std::span<const float> run(const InputScaling& scaling) override {
    *as<Scaling>(pinned_input_) = {scaling.scale, scaling.offset, scaling.limit};
    stream_->replay();
    return {as<float>(pinned_output_), output_floats_};
  }

 private:
  Half* halves(int tensor) const { return as<Half>(arena_, plan_.arena.offsets_bytes[tensor]); }

  /// The place of the graph's `index`-th output within the joined result.
  FloatTensor output_slot(size_t index) const {
    const Graph& graph = plan_.graph;
    const std::vector<int> before(graph.outputs.begin(), graph.outputs.begin() + static_cast<ptrdiff_t>(index));
    return {as<float>(output_) + graph.channels(before), graph.channels(graph.outputs[index]),
            graph.channels(graph.outputs), nullptr};
  }

  FloatTensor floats(int tensor) const {
    const Graph& graph = plan_.graph;
    if (!plan_.made_as_floats[tensor]) return {};
    if (tensor == 0)
      return {as<float>(input_, kHeaderBytes), graph.input_channels, graph.input_channels, as<Scaling>(input_)};
    return output_slot(std::find(graph.outputs.begin(), graph.outputs.end(), tensor) - graph.outputs.begin());
  }

  Sources sources_of(const Node& node) const {
    std::vector<std::pair<const Half*, int>> tensors;
    tensors.reserve(node.sources.size());
    for (const int source : node.sources) tensors.emplace_back(halves(source), plan_.graph.channels(source));
    return join_sources(tensors, plan_.shapes[node.sources.front()], node.input_slope);
  }

  void convert(KernelId kernel, int tensor, const FloatTensor& other, int count) {
    stream_->launch(kernel, blocks_for(count),
                    ConversionArguments{other, halves(tensor), chunks_for(other.channels), count});
  }

  void enqueue_node(int tensor) {
    const Node& node = plan_.graph.nodes[tensor - 1];
    plan_.layers[tensor - 1]->enqueue(*stream_, {sources_of(node), floats(node.sources.front()), halves(tensor),
                                                 floats(tensor), workspace_.get(), library_.get()});
    if (node.norm != Norm::kInstance) return;
    const Shape& shape = plan_.shapes[tensor];
    const int chunks = chunks_for(shape.channels);
    stream_->launch(KernelId::kInstanceNorm, shape.batch * ceil_div(chunks, 2),
                    InstanceNormArguments{halves(tensor), shape.height * shape.width, chunks, kNormEpsilon});
  }

  void enqueue_graph() {
    for (int tensor = 0; tensor < std::ssize(plan_.shapes); ++tensor) {
      if (tensor > 0) enqueue_node(tensor);
      if (plan_.made_as_floats[tensor] && plan_.needed_as_halves[tensor])
        convert(KernelId::kImport, tensor, floats(tensor), total_chunks(plan_.shapes[tensor]));
    }
    for (size_t i = 0; i < plan_.graph.outputs.size(); ++i)
      if (const int tensor = plan_.graph.outputs[i]; !plan_.made_as_floats[tensor])
        convert(KernelId::kExport, tensor, output_slot(i), static_cast<int>(plan_.shapes[tensor].elements()));
  }

  const DevicePlan& plan_;
  size_t input_floats_, output_floats_;
  Memory pinned_input_, pinned_output_, input_, output_, arena_, workspace_;
  std::unique_ptr<Stream> stream_;
  std::shared_ptr<void> library_;
};

std::unique_ptr<Session> DevicePlan::open_session(int) const { return std::make_unique<DeviceSession>(*this); }

class DeviceBackend final : public Backend {
 public:
  DeviceBackend(std::shared_ptr<Device> device, std::shared_ptr<LayerFactory> factory)
      : device_(std::move(device)), factory_(std::move(factory)) {}
  std::string name() const override { return factory_->name(); }
  Precision precision() const override { return Precision::kFloat16; }
  bool is_gpu() const override { return true; }
  std::unique_ptr<Plan> plan(const Network& network, const Shape& input, int) const override {
    return std::make_unique<DevicePlan>(device_, factory_, network, input);
  }

 private:
  std::shared_ptr<Device> device_;
  std::shared_ptr<LayerFactory> factory_;
};

}  // namespace

std::unique_ptr<Backend> make_device_backend(std::shared_ptr<Device> device, std::shared_ptr<LayerFactory> factory) {
  return std::make_unique<DeviceBackend>(std::move(device), std::move(factory));
}

}  // namespace scanstain::gpu
