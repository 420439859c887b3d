#include "model/cpu/cpu_backend.h"

#include <cmath>

#include "common/error.h"
#include "model/arena.h"
#include "model/cpu/channel_ops.h"
#include "model/cpu/convolution.h"

namespace scanstain {
namespace {

void normalise_instance(float* values, size_t pixels, int channels) {
  auto [shifts, scales] = cpu::channel_moments(values, pixels, channels);
  for (int c = 0; c < channels; ++c) {
    scales[c] = 1 / std::sqrt(scales[c] + kNormEpsilon);
    shifts[c] *= -scales[c];
  }
  cpu::scale_channels(values, scales.data(), shifts.data(), pixels, channels, values);
}

struct CpuPlan final : Plan {
  Graph graph;
  std::vector<Shape> shapes;
  ArenaLayout arena;
  std::vector<cpu::Convolution> convolutions;

  CpuPlan(const Network& network, const Shape& input, int cropped_halo_px, cpu::Multiplier multiplier)
      : graph(network.graph), shapes(graph.shapes(input.batch, input.height, input.width)) {
    std::vector<size_t> bytes;
    bytes.reserve(shapes.size());
    for (const Shape& shape : shapes) bytes.push_back(shape.elements() * sizeof(float));
    arena = lay_out_arena(graph, bytes);
    ThreadPool pool(available_cores());
    const std::vector<int> borders = graph.unneeded_borders(cropped_halo_px);
    for (const Node& node : graph.nodes) {
      int in_border = 0;
      for (const int source : node.sources) in_border = std::max(in_border, borders[source]);
      cpu::Lowering lowering = cpu::lower(graph, node, shapes);
      lowering.leave_borders(in_border, borders[convolutions.size() + 1]);
      const ChannelAffine affine = fold_batch_norm(network, node);
      convolutions.emplace_back(std::move(lowering), multiplier)
          .set_weights(network.values(node, "conv.weight"), affine.scale, affine.shift, pool);
    }
  }
  Precision precision() const override {
    const auto rounds = [](const cpu::Convolution& layer) { return cpu::rounds_to_bfloat16(layer.multiplier()); };
    return std::any_of(convolutions.begin(), convolutions.end(), rounds) ? Precision::kBfloat16 : Precision::kFloat32;
  }
  std::unique_ptr<Session> open_session(int threads) const override;
};

class CpuSession final : public Session {
 public:
  CpuSession(const CpuPlan& plan, int threads) : plan_(plan), workers_(threads), arena_(plan.arena.total_bytes) {
    for (const cpu::Convolution& convolution : plan.convolutions) convolution.reserve(workers_);
    if (plan.graph.outputs.size() > 1) joined_.resize(plan.graph.output_shape(plan.shapes[0]).elements());
  }

  std::span<float> input() override { return tensor(0); }

  std::span<const float> run(const InputScaling& scaling) override {
    const Graph& graph = plan_.graph;
    for (float& value : tensor(0)) value = scaling(value);
    for (size_t i = 0; i < graph.nodes.size(); ++i) run_node(i);
    if (graph.outputs.size() == 1) return tensor(graph.outputs.front());
    float* out = joined_.data();
    for (const int output : graph.outputs) {
      const Shape& shape = plan_.shapes[output];
      cpu::copy_channels(tensor(output).data(), shape.channels, shape.pixels(), shape.channels, out,
                         graph.channels(graph.outputs));
      out += shape.channels;
    }
    return joined_;
  }

 private:
  std::span<float> tensor(size_t index) const {
    return {reinterpret_cast<float*>(arena_.data() + plan_.arena.offsets_bytes[index]), plan_.shapes[index].elements()};
  }

  void run_node(size_t index) {
    const Node& node = plan_.graph.nodes[index];
    cpu::Sources sources{};
    for (size_t i = 0; i < node.sources.size(); ++i) sources[i] = tensor(node.sources[i]).data();
    const std::span<float> output = tensor(index + 1);
    plan_.convolutions[index].run(sources, output.data(), workers_);
    if (node.norm != Norm::kInstance && !node.tanh) return;
    const Shape& shape = plan_.shapes[index + 1];
    workers_.pool.run(shape.batch, [&](int image, int) {
      const std::span<float> values = output.subspan(image * shape.image_elements(), shape.image_elements());
      if (node.norm == Norm::kInstance) normalise_instance(values.data(), shape.pixels() / shape.batch, shape.channels);
      if (node.tanh)
        for (float& value : values) value = std::tanh(value);
    });
  }

  const CpuPlan& plan_;
  cpu::Workers workers_;
  AlignedBuffer<std::byte> arena_;
  std::vector<float> joined_;
};

std::unique_ptr<Session> CpuPlan::open_session(int threads) const {
  return std::make_unique<CpuSession>(*this, threads);
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(cpu::Multiplier multiplier) : multiplier_(multiplier) {}
  std::string name() const override { return "cpu"; }
  bool is_gpu() const override { return false; }
  Precision precision() const override {
    return cpu::rounds_to_bfloat16(multiplier_) ? Precision::kBfloat16 : Precision::kFloat32;
  }
  std::unique_ptr<Plan> plan(const Network& network, const Shape& input, int cropped_halo_px) const override {
    return std::make_unique<CpuPlan>(network, input, cropped_halo_px, multiplier_);
  }

 private:
  cpu::Multiplier multiplier_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(cpu::Multiplier multiplier) {
  return std::make_unique<CpuBackend>(multiplier);
}

void require_cpu_precision(Precision precision) {
  if (precision != Precision::kFloat32 && !(precision == Precision::kBfloat16 && cpu::has_fast_bfloat16()))
    throw Error("this processor has no ", precision_name(precision), " instructions; use --precision fp32 or auto");
}

std::unique_ptr<Backend> make_cpu_backend(Precision precision) {
  require_cpu_precision(precision);
  return make_cpu_backend(precision == Precision::kFloat32 ? cpu::Multiplier::kHighway
                                                           : cpu::Multiplier::kOneDnnBfloat16);
}

}  // namespace scanstain
