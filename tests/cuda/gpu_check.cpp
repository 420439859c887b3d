// The program behind tools/gpu-check. It needs no test framework, since a GPU host may have none.
#include <iostream>
#include <map>

#include "common/error.h"
#include "cuda/device_training.h"
#include "cuda/gpu_backends.h"
#include "model/architectures.h"
#include "tests/support/plain_network.h"
#include "tests/support/plain_training.h"
#include "tests/support/training_cases.h"
#include "tools/benchmark.h"
#ifdef SCANSTAIN_WITH_EMULATOR
#include "tests/emulator/emulated_device.h"
#endif

namespace scanstain::testing {
namespace {

constexpr const char* kUsage =
    "usage: gpu-check operations|references|bench cuda|cudnn|emulator [REFERENCE_FOLDER]\n"
    "       gpu-check train-operations|train-references|train-bench cuda|emulator [REFERENCE_FOLDER]";

std::unique_ptr<Backend> open_backend(const std::string& name) {
#ifdef SCANSTAIN_WITH_EMULATOR
  if (name == "emulator") return gpu::emulator::make_backend();
#endif
  if (name != "cuda" && name != "cudnn") throw Error(kUsage);
  return name == "cuda" ? make_cuda_backend() : make_cudnn_backend();
}

std::unique_ptr<TrainingDevice> open_training_device(const std::string& name) {
#ifdef SCANSTAIN_WITH_EMULATOR
  if (name == "emulator") return gpu::make_training_device(std::make_shared<gpu::emulator::EmulatedDevice>());
#endif
  if (name != "cuda") throw Error(kUsage);
  static Team alone;
  return make_cuda_training_device(alone);
}

struct Tally {
  int passed = 0, failed = 0;

  void add(const std::string& name, double error, double allowed) {
    ++(error <= allowed ? passed : failed);
    std::cout << (error <= allowed ? "ok    " : "FAILED") << ' ' << name << ": error " << error << std::endl;
  }
  int status() const {
    std::cout << passed << " passed, " << failed << " failed\n";
    return failed == 0 ? 0 : 1;
  }
};

void check_operations(const Backend& backend, Tally& tally) {
  const bool is_ours = backend.name() == "cuda";
  for (const OperationCase& test : operation_cases()) {
    tally.add(test.name, test.error(backend), test.exact && is_ours ? 0 : allowed_error(backend.precision()));
    if (test.exact || !is_ours) continue;
    Shape single = test.shape;
    single.batch = 1;
    const std::vector<float> input = test.input(), batch = run_on(backend, test.network, test.shape, input);
    const std::vector<float> alone = run_on(backend, test.network, single, std::span(input).last(single.elements()));
    tally.add(test.name + ", alone and in a batch", relative_l2_error(alone, std::span(batch).last(alone.size())), 0);
  }
}

void bench(const Backend& backend, const std::string& label, bool small) {
  for (const char* architecture : {"hoechstgan-mcd", "compact-stain", "compact-nuclei"}) {
    const Network network =
        with_formula_weights(named_architecture(architecture, Norm::kBatch, small ? 2 : kPaperFilters));
    const int side = small && network.graph.alignment_px() < 32 ? 32 : kPaperPatchPx;
    for (const int batch : small ? std::vector{1} : std::vector{1, 16, 64})
      std::cout << R"({"job": "infer", "mode": ")" << label << R"(", "arch": ")" << architecture << R"(", "batch": )"
                << batch << R"(, "patches_per_s": )"
                << images_per_second(backend, network, {batch, side, side, 1}, 1, small ? 1 : 9, small ? 1 : 20) << '}'
                << std::endl;
  }
}

void check_training_operations(TrainingDevice& device, Tally& tally) {
  const auto plain = make_plain_training_device();
  for (const OperationCase& test : operation_cases())
    tally.add("gradients of " + test.name, gradient_error(device, test), test.exact ? 0 : kAllowedInHalves.gradients);
  tally.add("updates", update_error(device, *plain), 1e-4);
  for (const Recipe& recipe : small_recipes()) {
    const StepErrors errors = step_errors(device, *plain, recipe);
    tally.add("losses of small " + recipe.name, errors.losses, kAllowedInHalves.losses);
    tally.add("gradients of small " + recipe.name, errors.gradients, kAllowedInHalves.gradients);
    tally.add("weights of small " + recipe.name, errors.weights, kAllowedInHalves.weights);
    tally.add("small " + recipe.name + " again", step_errors(device, *plain, recipe).weights == errors.weights ? 0 : 1,
              0);
  }
}

void bench_training(TrainingDevice& device, bool small) {
  std::vector<std::tuple<const char*, int, int>> runs{{"compact", kCompactFilters, 8}};
  for (const int filters : {16, kPaperFilters})
    for (const int batch : {8, 64}) runs.emplace_back("hoechstgan-mcd", filters, batch);
  for (const auto& [name, filters, batch] : small ? decltype(runs){{"compact", 4, 2}} : runs) {
    Recipe recipe = named_recipe(name, filters);
    recipe.batch = batch;
    recipe.crop_px = small ? 32 : kPaperPatchPx;
    std::cout << R"({"job": "train", "mode": ")" << (small ? "emulator, toy sizes" : "cuda") << R"(", "arch": ")"
              << name << R"(", "filters": )" << filters << R"(, "batch": )" << batch << R"(, "patches_per_s": )"
              << trained_images_per_second(device, recipe, small ? 1 : 5, small ? 1 : 4) << '}' << std::endl;
  }
}

int run_training(const std::vector<std::string>& arguments) {
  const auto device = open_training_device(arguments[1]);
  const bool emulated = arguments[1] == "emulator";
  Tally tally;
  if (arguments[0] == "train-bench") {
    bench_training(*device, emulated);
    return 0;
  }
  if (arguments[0] == "train-operations") {
    check_training_operations(*device, tally);
  } else if (arguments[0] == "train-references" && arguments.size() == 3) {
    for (const TrainingReference& test : training_references()) {
      if (emulated && test.name() != "mcd-batch-8") {
        std::cout << "SKIPPED " << test.name() << ": too slow to emulate\n";
        continue;
      }
      // In bfloat16, PyTorch's probes of these gradients are off by 0.3 of their norms; FP16 has three more bits.
      const TrainingReference::Errors errors = test.errors(*device, arguments[2], emulated ? 1 : 3);
      tally.add("losses of " + test.name(), errors.losses, 1e-3);
      tally.add("gradients of " + test.name(), errors.gradients, 0.25);
    }
  } else {
    throw Error(kUsage);
  }
  return tally.status();
}

int run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) throw Error(kUsage);
  if (arguments[0].starts_with("train-")) return run_training(arguments);
  const auto backend = open_backend(arguments[1]);
  const bool emulated = arguments[1] == "emulator";
  if (arguments[0] == "bench") {
    bench(*backend, emulated ? "emulator, toy sizes" : arguments[1], emulated);
    return 0;
  }
  Tally tally;
  if (arguments[0] == "operations") {
    check_operations(*backend, tally);
  } else if (arguments[0] == "references" && arguments.size() == 3) {
    for (const ReferenceCase& test : reference_cases()) {
      if (emulated && test.full_size)
        std::cout << "SKIPPED " << test.name << ": too slow to emulate\n";
      else
        tally.add(test.name, test.error(*backend, with_formula_weights(test.graph), arguments[2]),
                  allowed_error(backend->precision()));
    }
  } else {
    throw Error(kUsage);
  }
  return tally.status();
}

}  // namespace
}  // namespace scanstain::testing

int main(int argc, char** argv) {
  try {
    return scanstain::testing::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "gpu-check: " << error.what() << '\n';
    return 1;
  }
}
