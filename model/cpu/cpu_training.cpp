#include "model/cpu/cpu_training.h"

#include <unistd.h>

#include <optional>

#include "common/error.h"
#include "common/numeric.h"
#include "model/cpu/channel_ops.h"
#include "model/cpu/cpu_backend.h"
#include "model/cpu/formula_loops.h"
#include "model/cpu/weight_gradient.h"

namespace scanstain {
namespace {

float* floats(const Tensor& tensor) { return reinterpret_cast<float*>(tensor.memory.get()); }

cpu::Sources pointers(const std::vector<Tensor>& tensors) {
  cpu::Sources sources{};
  std::transform(tensors.begin(), tensors.end(), sources.begin(), floats);
  return sources;
}

/// Linux grants memory that it does not have, and then kills the process without a word. A third is left for
/// scratch, samples and the copies that a checkpoint takes.
class MemoryBudget {
 public:
  /// The bytes count until the result is dropped.
  std::shared_ptr<void> claim(size_t bytes) {
    const size_t machine_bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
    if (*claimed_bytes_ + bytes > machine_bytes / 3 * 2)
      throw Error("training needs more than two thirds of this machine's ", machine_bytes >> 30,
                  " GiB of memory; use a smaller --batch or fewer --filters");
    *claimed_bytes_ += bytes;
    return {nullptr, [bytes, total = claimed_bytes_](void*) { *total -= bytes; }};
  }

 private:
  std::shared_ptr<size_t> claimed_bytes_ = std::make_shared<size_t>(0);
};

size_t packed_bytes(const cpu::Convolution& convolution) {
  const cpu::Lowering& l = convolution.lowering();
  return size_t{cpu::rounds_to_bfloat16(convolution.multiplier()) ? 2U : 4U} * l.points() * l.depth() * l.columns();
}

class CpuLayer final : public TrainingLayer {
 public:
  CpuLayer(const cpu::Lowering& l, cpu::Multiplier multiplier, bool with_input_gradient, cpu::Workers& workers,
           MemoryBudget& budget)
      : workers_(workers),
        forward_(l, multiplier),
        claim_(budget.claim((with_input_gradient ? 2 : 1) * packed_bytes(forward_))) {
    forward_.reserve(workers);
    if (!with_input_gradient) return;
    // The adjoint reads the same array of weights: (out, in) of a convolution is (in, out) of its transpose.
    Node adjoint = l.node;
    adjoint.transposed = !adjoint.transposed;
    adjoint.channels = l.in.channels;
    adjoint.input_slope = 1;
    backward_.emplace(cpu::Lowering(adjoint, {l.out.channels}, l.out.batch, l.out.height, l.out.width), multiplier);
    backward_->reserve(workers);
  }

  void load(const float* weights, const float* biases) override {
    const cpu::Lowering& l = forward_.lowering();
    const std::span all(weights, static_cast<size_t>(l.in.channels) * l.out.channels * l.node.kernel * l.node.kernel);
    forward_.set_weights(all, {}, {biases, biases == nullptr ? 0 : static_cast<size_t>(l.out.channels)}, workers_.pool);
    if (backward_) backward_->set_weights(all, {}, {}, workers_.pool);
  }
  void forward(const std::vector<Tensor>& sources, const Tensor& output) override {
    forward_.run(pointers(sources), floats(output), workers_);
  }
  void input_gradient(const Tensor& output_gradient, const Tensor& joined) override {
    backward_.value().run({floats(output_gradient)}, floats(joined), workers_);
  }
  void weight_gradient(const std::vector<Tensor>& sources, const Tensor& output_gradient, bool adds,
                       float* gradient) override {
    cpu::compute_weight_gradient(forward_, pointers(sources), floats(output_gradient), adds, gradient, workers_);
  }

 private:
  cpu::Workers& workers_;
  cpu::Convolution forward_;
  std::optional<cpu::Convolution> backward_;
  std::shared_ptr<void> claim_;
};

class CpuTrainingDevice final : public TrainingDevice {
 public:
  CpuTrainingDevice(Precision precision, int threads, Team& team)
      : precision_(precision),
        team_(team),
        workers_(threads, std::chrono::microseconds(threads <= available_cores() ? 500 : 0)) {}

  std::string name() const override { return "cpu"; }
  Precision precision() const override { return precision_; }
  bool is_gpu() const override { return false; }
  Team& team() override { return team_; }
  int stored_channels(int channels) const override { return channels; }
  size_t value_bytes() const override { return sizeof(float); }
  void copy(void* to, const void* from, size_t bytes) override { std::memcpy(to, from, bytes); }
  std::function<void()> record(std::function<void()> operations) override { return operations; }

  std::shared_ptr<std::byte> allocate(size_t bytes) override {
    std::shared_ptr<void> claim = budget_.claim(bytes);
    const auto buffer = std::make_shared<AlignedBuffer<std::byte>>(bytes);
    std::memset(buffer->data(), 0, bytes);
    return {buffer->data(), [buffer, claim](std::byte*) {}};
  }

  std::unique_ptr<TrainingLayer> make_layer(const Graph& graph, const Node& node, const std::vector<Shape>& shapes,
                                            bool with_input_gradient) override {
    return std::make_unique<CpuLayer>(
        cpu::lower(graph, node, shapes),
        precision_ == Precision::kBfloat16 ? cpu::Multiplier::kHighwayBfloat16 : cpu::Multiplier::kHighway,
        with_input_gradient, workers_, budget_);
  }

  void run(const formulas::Formula& formula, int count, float* total) override {
    const double sum = cpu::run_formula(formula, count, workers_.pool);
    if (total != nullptr) *total += static_cast<float>(sum);
  }

  void map(const formulas::TensorMap& map, const Tensor& a, const Tensor& b, const Tensor& result,
           int first_channel) override {
    const size_t channels = result.shape.channels;
    for_each_slice(result.shape, [&](int, int image, size_t first, int pixels) {
      cpu::map_pixels(map, {floats(a) + first * a.shape.channels + first_channel, a.shape.channels,
                            floats(b) + first * channels, floats(result) + first * channels, pixels,
                            result.shape.channels, image, static_cast<uint32_t>(first * channels)});
    });
  }

  void sum_slices(const Tensor& a, const Tensor& b, bool centres_a, formulas::SliceSums* sums) override {
    const int channels = a.shape.channels;
    const std::vector<float> zeros(channels);
    for_each_slice(a.shape, [&](int slice, int, size_t first, int pixels) {
      const float *values = floats(b) + first * channels,
                  *centres = values + static_cast<ptrdiff_t>(pixels / 3) * channels;
      const cpu::ChannelSums found = cpu::sum_channels(floats(a) + first * channels, centres_a ? centres : zeros.data(),
                                                       values, centres, pixels, channels);
      for (int c = 0; c < channels; ++c)
        sums[slice * channels + c] = {centres[c], static_cast<float>(found.plain[c]),
                                      static_cast<float>(found.product[c])};
    });
  }

  void import_floats(FloatChannels from, const Tensor& to) override {
    copy_channels(from, {floats(to), to.shape.channels}, to.shape);
  }
  void export_floats(const Tensor& from, FloatChannels to) override {
    copy_channels({floats(from), from.shape.channels}, to, from.shape);
  }

 private:
  /// Calls `visit(slice, image, first pixel, pixels)`. A small tensor is not worth waking a thread for.
  template <class Visit>
  void for_each_slice(const Shape& shape, const Visit& visit) {
    constexpr size_t kSmallValues = 1 << 15;
    const formulas::Slices slices = slices_of(shape);
    const int a_task = shape.elements() <= kSmallValues ? slices.in_group() : 1;
    workers_.pool.run(slices.in_group() / a_task, [&](int task, int) {
      for (int slice = task * a_task; slice < (task + 1) * a_task; ++slice)
        visit(slice, slice / slices.in_image(), slices.first_pixel(slice), slices.pixels(slice));
    });
  }

  void copy_channels(FloatChannels from, FloatChannels to, const Shape& shape) {
    for_each_slice(shape, [&](int, int, size_t first, int pixels) {
      cpu::copy_channels(from.first + first * from.pixel_stride, from.pixel_stride, pixels, shape.channels,
                         to.first + first * to.pixel_stride, to.pixel_stride);
    });
  }

  Precision precision_;
  Team& team_;
  cpu::Workers workers_;
  MemoryBudget budget_;
};

}  // namespace

std::unique_ptr<TrainingDevice> make_cpu_training_device(Precision precision, int threads, Team& team) {
  require_cpu_precision(precision);
  return std::make_unique<CpuTrainingDevice>(precision, threads, team);
}

}  // namespace scanstain
