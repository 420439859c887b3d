// The program behind tools/gpu-check. It needs no test framework, since a GPU host may have none.
#include <iostream>
#include <map>

#include "common/error.h"
#include "cuda/gpu_backends.h"
#include "model/architectures.h"
#include "tests/support/engine_cases.h"
#include "tests/support/plain_network.h"
#include "tools/inference_benchmark.h"
#ifdef SCANSTAIN_WITH_EMULATOR
#include "tests/emulator/emulated_device.h"
#endif

namespace scanstain::testing {
namespace {

constexpr const char* kUsage = "usage: gpu-check operations|references|bench cuda|cudnn|emulator [REFERENCE_FOLDER]";

std::unique_ptr<Backend> open_backend(const std::string& name) {
#ifdef SCANSTAIN_WITH_EMULATOR
  if (name == "emulator") return gpu::emulator::make_backend();
#endif
  if (name != "cuda" && name != "cudnn") throw Error(kUsage);
  return name == "cuda" ? make_cuda_backend() : make_cudnn_backend();
}

struct Tally {
  int passed = 0, failed = 0;

  void add(const std::string& name, double error, double allowed) {
    ++(error <= allowed ? passed : failed);
    std::cout << (error <= allowed ? "ok    " : "FAILED") << ' ' << name << ": error " << error << std::endl;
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

int run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) throw Error(kUsage);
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
  std::cout << tally.passed << " passed, " << tally.failed << " failed\n";
  return tally.failed == 0 ? 0 : 1;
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
