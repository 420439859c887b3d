#include "model/cpu/cpu_backend.h"

#include <hwy/targets.h>

#include "model/architectures.h"
#include "tests/support/engine_cases.h"
#include "tests/support/plain_network.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

using cpu::Multiplier;

void check_operations(const Backend& backend) {
  for (const OperationCase& test : operation_cases()) {
    CAPTURE(test.name);
    CHECK(test.error(backend) <= allowed_error(backend.precision()));
  }
}

void check_references(std::initializer_list<Multiplier> multipliers) {
  for (const ReferenceCase& test : reference_cases()) {
    const Network network = with_formula_weights(test.graph);
    for (const Multiplier multiplier : multipliers) {
      const auto backend = make_cpu_backend(multiplier);
      const double error = test.error(*backend, network, SCANSTAIN_REFERENCE_FOLDER);
      std::cout << test.name << ", " << precision_name(backend->precision()) << ": error " << error << '\n';
      CHECK(error <= allowed_error(backend->precision()));
    }
  }
}

void check_invariance(Multiplier multiplier) {
  const auto backend = make_cpu_backend(multiplier);
  for (const Graph& graph : {compact_nucleus_unet(), patchgan(1, Norm::kInstance, 32)}) {
    const Network network = with_formula_weights(graph);
    const Shape batch{3, 96, 80, 1}, single{1, 96, 80, 1};
    const std::vector<float> input = named_noise("batch", batch.elements());
    const std::vector<float> together = run_on(*backend, network, batch, input, 3);
    const std::vector<float> alone = run_on(*backend, network, single, std::span(input).last(single.elements()), 1);
    CHECK(relative_l2_error(alone, std::span(together).last(alone.size())) == 0);
  }
}

}  // namespace

TEST_CASE("the CPU back end matches the definition with each instruction set", "[model]") {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    CAPTURE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check_operations(*make_cpu_backend(Multiplier::kHighway));
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("oneDNN's products match the definition", "[model]") {
  check_operations(*make_cpu_backend(Multiplier::kOneDnnFloat32));
}

TEST_CASE("an image's result is the same in any batch and on any number of threads", "[model]") {
  check_invariance(Multiplier::kHighway);
  check_invariance(Multiplier::kOneDnnFloat32);
}

TEST_CASE("every forward reference holds in float32 and with bfloat16's rounding", "[references]") {
  check_references({Multiplier::kHighway, Multiplier::kOneDnnRoundedFloat32});
}

TEST_CASE("every block has the reference's mean and RMS", "[references]") {
  for (const ReferenceCase& test : reference_cases()) {
    if (test.full_size) continue;
    const Arrays expected = test.expected(SCANSTAIN_REFERENCE_FOLDER);
    Network network = with_formula_weights(test.graph);
    for (int block = static_cast<int>(test.graph.nodes.size()); block > 0; --block) {
      network.graph.nodes.resize(block);
      network.graph.nodes.back().tanh = false;
      network.graph.outputs = {block};
      const auto values = run_on(*make_cpu_backend(Precision::kFloat32), network, {1, 256, 256, 1}, test.input());
      double sum = 0, squares = 0;
      for (const double value : values) sum += value, squares += value * value;
      const std::string name = network.graph.nodes.back().name + ".mean_rms";
      CAPTURE(test.name, name);
      CHECK(sum / values.size() == Approx(expected.at(name).values[0]).margin(1e-4));
      CHECK(std::sqrt(squares / values.size()) == Approx(expected.at(name).values[1]).epsilon(1e-4));
    }
  }
}

TEST_CASE("bfloat16 instructions give the references", "[bfloat16]") {
  if (!cpu::has_fast_bfloat16()) SKIP_BECAUSE("this processor has no bfloat16 instructions");
  check_operations(*make_cpu_backend(Precision::kBfloat16));
  check_invariance(Multiplier::kOneDnnBfloat16);
  check_references({Multiplier::kOneDnnBfloat16});
}

}  // namespace scanstain::testing
