#include <planted_faults.h>

#include "common/error.h"
#include "cuda/device_training.h"
#include "cuda/kernels/kernel_table.h"
#include "tests/emulator/emulated_device.h"
#include "tests/support/testing.h"
#include "tests/support/training_cases.h"

namespace scanstain::testing {
namespace {

/// What the emulator makes of a kernel put in the place of the real one.
template <class Kernel>
std::string verdict_on(const char* case_name, gpu::KernelId replaced) {
  constexpr bool kIsForward = std::is_same_v<typename Kernel::Arguments, gpu::ConvolutionArguments>;
  const std::vector<OperationCase> cases = operation_cases();
  const auto test = std::ranges::find(cases, case_name, &OperationCase::name);
  REQUIRE(test != cases.end());
  const auto device = std::make_shared<gpu::emulator::EmulatedDevice>();
  device->kernels[std::to_underlying(replaced)] = gpu::emulator::Kernel::of<Kernel>();
  try {
    const double error = kIsForward ? test->error(*gpu::emulator::make_backend(device))
                                    : gradient_error(*gpu::make_training_device(device), *test);
    if (error != 0) return "wrong values";
  } catch (const Error& error) {
    return error.what();
  }
  REQUIRE(device->launched.contains(replaced));
  return device->bank_conflicts > 0 ? "bank conflicts" : "right";
}

template <template <int> class Kernel>
std::string verdict() {
  return std::is_same_v<typename Kernel<64>::Arguments, gpu::ConvolutionArguments>
             ? verdict_on<Kernel<64>>("down 1x22x34 48->48 exact", gpu::KernelId::kConvolution64)
             : verdict_on<Kernel<64>>("3x3 1x23x35 48->48 exact", gpu::KernelId::kWeightGradient64);
}

template <template <int, int> class Kernel>
std::string patch_verdict() {
  return verdict_on<Kernel<3, 64>>("3x3 1x23x35 48->48 exact", gpu::KernelId::kPatch3x3By64);
}

}  // namespace

TEST_CASE("the emulator catches faults planted in the kernels' source", "[emulator]") {
  CHECK(verdict<gpu::ConvolutionKernel>() == "right");
  CHECK(verdict<gpu::no_barrier::ConvolutionKernel>() == "wrong values");
  CHECK_THAT(verdict<gpu::divergent_barrier::ConvolutionKernel>(), MENTIONS("diverge"));
  CHECK_THAT(verdict<gpu::waits_too_little::ConvolutionKernel>(), MENTIONS("copies in flight"));
  CHECK(verdict<gpu::refills_stage_in_use::ConvolutionKernel>() == "wrong values");
  CHECK(verdict<gpu::no_swizzle::ConvolutionKernel>() == "bank conflicts");
  CHECK(verdict<gpu::wraps_at_left_edge::ConvolutionKernel>() == "wrong values");
  CHECK_THAT(verdict<gpu::no_row_check::ConvolutionKernel>(), MENTIONS("out of bounds"));
  CHECK(verdict<gpu::wrong_fragment::ConvolutionKernel>() == "wrong values");
  CHECK(patch_verdict<gpu::PatchKernel>() == "right");
  CHECK(patch_verdict<gpu::no_barrier::PatchKernel>() == "wrong values");
  CHECK(patch_verdict<gpu::refills_stage_in_use::PatchKernel>() == "wrong values");
  CHECK(verdict<gpu::WeightGradientKernel>() == "right");
  CHECK(verdict<gpu::does_not_transpose::WeightGradientKernel>() == "wrong values");
  CHECK_THAT(verdict<gpu::sums_past_last_pixel::WeightGradientKernel>(), MENTIONS("out of bounds"));
}

}  // namespace scanstain::testing
