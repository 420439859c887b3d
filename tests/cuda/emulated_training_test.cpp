#include <barrier>

#include "common/thread_pool.h"
#include "cuda/device_training.h"
#include "cuda/gpu_backends.h"
#include "cuda/kernels/training_arguments.h"
#include "model/cpu/cpu_training.h"
#include "tests/emulator/emulated_device.h"
#include "tests/support/testing.h"
#include "tests/support/training_cases.h"

namespace scanstain::testing {
namespace {

using gpu::emulator::EmulatedDevice;

/// Stands in for NCCL between two threads: its calls are recorded, and run in their turn.
class StreamTeam final : public Team {
 public:
  struct Meeting {
    std::barrier<> barrier{2};
    std::array<std::vector<float>, 2> offers;
  };

  StreamTeam(int rank, Meeting& meeting, gpu::Stream& stream) : rank_(rank), meeting_(meeting), stream_(stream) {}
  int rank() const override { return rank_; }
  int size() const override { return 2; }
  void sum(float* values, size_t count) override {
    exchange(values, count,
             [=](const float* other) { std::transform(values, values + count, other, values, std::plus()); });
  }
  void gather(void* all, size_t part_bytes) override {
    const size_t count = part_bytes / sizeof(float);
    auto* values = static_cast<float*>(all);
    exchange(values + rank_ * count, count,
             [=, this](const float* other) { std::copy_n(other, count, values + (1 - rank_) * count); });
  }

 private:
  void exchange(const float* own, size_t count, const std::function<void(const float*)>& take) {
    gpu::emulator::enqueue_on(stream_, [=, this] {
      meeting_.offers.at(rank_).assign(own, own + count);
      meeting_.barrier.arrive_and_wait();
      take(meeting_.offers.at(1 - rank_).data());
      meeting_.barrier.arrive_and_wait();
    });
  }

  int rank_;
  Meeting& meeting_;
  gpu::Stream& stream_;
};

void check_training(TrainingDevice& device) {
  Team alone;
  const auto cpu = make_cpu_training_device(Precision::kFloat32, 1, alone);
  for (const OperationCase& test : operation_cases()) {
    CAPTURE(test.name);
    CHECK(gradient_error(device, test) <= (test.exact ? 0 : kAllowedInHalves.gradients));
  }
  CHECK(update_error(device, *cpu) < 1e-4);
  for (const Recipe& recipe : small_recipes()) {
    CAPTURE(recipe.name);
    const StepErrors errors = step_errors(device, *cpu, recipe);
    CHECK(errors.losses < kAllowedInHalves.losses);
    CHECK(errors.gradients < kAllowedInHalves.gradients);
    CHECK(errors.weights < kAllowedInHalves.weights);
  }
}

}  // namespace

TEST_CASE("every training kernel agrees with the CPU, without bank conflicts", "[emulated-training]") {
  const auto device = std::make_shared<EmulatedDevice>();
  check_training(*gpu::make_training_device(device));
  for (auto id = static_cast<size_t>(gpu::KernelId::kWeightGradient128); id < gpu::kKernelCount; ++id) {
    CAPTURE(id);
    CHECK(device->launched.contains(static_cast<gpu::KernelId>(id)));
  }
  CHECK(device->bank_conflicts == 0);
}

TEST_CASE("a step gives the same bits in either order of blocks and warps", "[emulated-training]") {
  const Recipe recipe = small_recipes().front();
  std::vector<Arrays> results;
  for (const bool reversed : {false, true}) {
    const auto device = gpu::make_training_device(std::make_shared<EmulatedDevice>(reversed));
    TrainingStep step(*device, recipe);
    step.write(recipe.initial_weights());
    step.counters.loss_scale = 64;
    step.run(small_batch(step, 0), {1e-3F, 0.5F});
    REQUIRE(step.counters.generator_updates == 1);
    results.push_back(step.read(true));
  }
  for (const auto& [name, array] : results[0]) CHECK(array.values == results[1].at(name).values);
}

TEST_CASE("two emulated GPUs find the gradients that one does", "[emulated-training]") {
  const Recipe recipe = small_recipes().front();
  Batch whole;
  const auto gradient_of = [&](const gpu::TeamFactory& join, int rank) {
    const auto device = gpu::make_training_device(std::make_shared<EmulatedDevice>(), join);
    TrainingStep step(*device, recipe);
    step.write(recipe.initial_weights());
    step.counters.loss_scale = 64;
    if (!join) whole = small_batch(step, 0);
    Batch batch = step.empty_batch();
    std::copy_n(&whole.inputs[rank * batch.inputs.size()], batch.inputs.size(), batch.inputs.begin());
    std::copy_n(&whole.targets[rank * batch.targets.size()], batch.targets.size(), batch.targets.begin());
    step.run(batch, {1e-3F, 0.5F});
    return step.read_gradients();
  };
  const Arrays expected = gradient_of({}, 0);
  StreamTeam::Meeting meeting;
  std::array<Arrays, 2> found;
  ThreadPool(2).run(2, [&](int rank, int) {
    found.at(rank) =
        gradient_of([&](gpu::Stream& stream) { return std::make_unique<StreamTeam>(rank, meeting, stream); }, rank);
  });
  for (const auto& [name, array] : expected) {
    CAPTURE(name);
    CHECK(found[0].at(name).values == found[1].at(name).values);
    CHECK(relative_l2_error(found[0].at(name).values, array.values) < 5e-3);
  }
}

TEST_CASE("a step that overflows FP16 changes no weight and lowers the loss scale", "[emulated-training]") {
  const Recipe recipe = small_recipes().back();
  const auto device = gpu::make_training_device(std::make_shared<EmulatedDevice>());
  TrainingStep step(*device, recipe);
  const Arrays before = recipe.initial_weights();
  step.write(before);
  step.counters.loss_scale = 1e9F;
  CHECK(std::isfinite(step.run(small_batch(step, 0), {1e-3F}).reconstruction));
  CHECK(step.counters.loss_scale == 5e8F);
  CHECK(step.counters.generator_updates == 0);
  for (const auto& [name, array] : step.read(false))
    if (is_trainable(name)) CHECK(array.values == before.at(name).values);

  step.counters = {.loss_scale = 64, .clean_steps = 999};
  step.run(small_batch(step, 0), {1e-3F});
  CHECK(step.counters.loss_scale == 128);
  const Network after{recipe.generator, step.read(false)};
  CHECK_NOTHROW(after.validate());
  CHECK(after.weights.at("head.conv.weight").values != before.at("head.conv.weight").values);
}

TEST_CASE("a real GPU trains as the CPU does", "[gpu]") {
  if (!has_usable_gpu()) SKIP_BECAUSE("there is no GPU");
  Team alone;
  check_training(*make_cuda_training_device(alone));
}

}  // namespace scanstain::testing
