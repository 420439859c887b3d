#include "cuda/device_backend.h"
#include "cuda/gpu_backends.h"
#include "cuda/half.h"
#include "cuda/library_layer.h"
#include "model/known_answer.h"
#include "model/model_file.h"
#include "tests/emulator/emulated_device.h"
#include "tests/support/engine_cases.h"
#include "tests/support/plain_network.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

using gpu::emulator::EmulatedDevice;

void check_operations(const Backend& backend, bool exact) {
  for (const OperationCase& test : operation_cases()) {
    CAPTURE(test.name);
    CHECK(test.error(backend) <= (test.exact && exact ? 0 : 3e-3));
  }
}

/// Stands in for cuDNN's convolution, so that all the code around it runs.
class PlainLibraryLayer final : public gpu::LibraryLayer {
  using LibraryLayer::LibraryLayer;
  size_t library_workspace_bytes() const override { return 0; }
  void convolve(gpu::Stream& stream, void*, const gpu::Half* input, const gpu::Half* filters, gpu::Half* output,
                std::byte*) const override {
    gpu::emulator::enqueue_on(stream, [this, input, filters, output] {
      const size_t taps = static_cast<size_t>(node_.kernel) * node_.kernel;
      const size_t inner = (node_.transposed ? out_ : in_).channels;
      std::vector<float> weights(taps * in_.channels * out_.channels);
      for (size_t i = 0; i < weights.size(); ++i)
        weights[(i / inner / taps * inner + i % inner) * taps + i / inner % taps] = gpu::from_half(filters[i]);
      std::vector<double> values(in_.elements()), sums(out_.elements());
      std::transform(input, input + values.size(), values.begin(), gpu::from_half);
      add_plain_convolution(node_, in_, values, weights, out_, sums);
      std::transform(sums.begin(), sums.end(), output,
                     [](double sum) { return gpu::to_half(static_cast<float>(sum)); });
    });
  }
};

struct PlainLibrary final : gpu::LayerFactory {
  std::string name() const override { return "plain library"; }
  std::unique_ptr<gpu::Layer> make_layer(gpu::Device& device, const gpu::FoldedNode& folded, Ends) const override {
    return std::make_unique<PlainLibraryLayer>(device, folded);
  }
};

}  // namespace

TEST_CASE("every inference kernel is right on odd shapes in both warp orders, without bank conflicts", "[emulator]") {
  for (const bool reversed : {false, true}) {
    const auto device = std::make_shared<EmulatedDevice>(reversed);
    check_operations(*gpu::emulator::make_backend(device), true);
    if (!reversed) {
      check_operations(*gpu::make_device_backend(device, std::make_shared<PlainLibrary>()), true);
      CHECK(device->launched.size() == static_cast<size_t>(gpu::KernelId::kWeightGradient128));
    }
    CHECK(device->bank_conflicts == 0);
  }
}

TEST_CASE("the kernels give the 8-filter generators' references", "[emulator]") {
  for (const ReferenceCase& test : reference_cases()) {
    CAPTURE(test.name);
    if (!test.full_size)
      CHECK(test.error(*gpu::emulator::make_backend(), with_formula_weights(test.graph), SCANSTAIN_REFERENCE_FOLDER) <
            5e-3);
  }
}

TEST_CASE("the kernels give the starter models' known answers", "[emulator]") {
  for (const ModelKind kind : {ModelKind::kStain, ModelKind::kNuclei}) {
    const Model model = starter_model(kind);
    const Array answer = compute_known_answer(model.network, *gpu::emulator::make_backend());
    CHECK(relative_l2_error(answer.values, model.known_answer.values) < 5e-3);
  }
}

TEST_CASE("host FP16 keeps every value and rounds ties to even", "[emulator]") {
  int wrong = 0;
  for (gpu::Half half = 0; half < 0x7BFF; ++half) {
    const float value = gpu::from_half(half), halfway = (value + gpu::from_half(half + 1)) / 2;
    const bool right = gpu::to_half(value) == half && gpu::to_half(-value) == (half | 0x8000) &&
                       gpu::to_half(halfway) == half + half % 2 && gpu::to_half(std::nextafter(halfway, 0.F)) == half;
    wrong += right ? 0 : 1;
  }
  CHECK(wrong == 0);
  CHECK(gpu::from_half(0x3C00) == 1);
  CHECK(gpu::from_half(1) == 0x1p-24F);
  CHECK(gpu::to_half(65520) == 0x7C00);
  CHECK(std::isnan(gpu::from_half(gpu::to_half(NAN))));
}

TEST_CASE("a real GPU gives the references", "[gpu]") {
  if (!has_usable_gpu()) SKIP_BECAUSE("there is no GPU");
  std::vector<std::unique_ptr<Backend>> backends;
  backends.push_back(make_cuda_backend());
#ifdef SCANSTAIN_WITH_CUDNN
  backends.push_back(make_cudnn_backend());
#endif
  for (const auto& backend : backends) {
    check_operations(*backend, backend->name() == "cuda");
    for (const ReferenceCase& test : reference_cases()) {
      CAPTURE(backend->name(), test.name);
      CHECK(test.error(*backend, with_formula_weights(test.graph), SCANSTAIN_REFERENCE_FOLDER) <= 0.02);
    }
  }
}

}  // namespace scanstain::testing
