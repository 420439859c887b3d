#include <planted_faults.h>

#include "common/error.h"
#include "cuda/kernels/convolution.h"
#include "tests/emulator/emulated_device.h"
#include "tests/support/engine_cases.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

/// What the emulator makes of a kernel put in the place of the real one.
template <template <int> class Kernel>
std::string verdict() {
  const std::vector<OperationCase> cases = operation_cases();
  const auto test = std::find_if(cases.begin(), cases.end(),
                                 [](const OperationCase& other) { return other.name == "3x3 1x23x35 48->48 exact"; });
  REQUIRE(test != cases.end());
  const auto device = std::make_shared<gpu::emulator::EmulatedDevice>();
  device->kernels[static_cast<size_t>(gpu::KernelId::kConvolution64)] = gpu::emulator::Kernel::of<Kernel<64>>();
  try {
    if (test->error(*gpu::emulator::make_backend(device)) != 0) return "wrong values";
  } catch (const Error& error) {
    return error.what();
  }
  return device->bank_conflicts > 0 ? "bank conflicts" : "right";
}

}  // namespace

TEST_CASE("the emulator catches faults planted in the kernel's source", "[emulator]") {
  CHECK(verdict<gpu::ConvolutionKernel>() == "right");
  CHECK(verdict<gpu::NoBarrier>() == "wrong values");
  CHECK_THAT(verdict<gpu::DivergentBarrier>(), MENTIONS("diverge"));
  CHECK_THAT(verdict<gpu::WaitsTooLittle>(), MENTIONS("copies in flight"));
  CHECK(verdict<gpu::RefillsStageInUse>() == "wrong values");
  CHECK(verdict<gpu::NoSwizzle>() == "bank conflicts");
  CHECK(verdict<gpu::WrapsAtLeftEdge>() == "wrong values");
  CHECK_THAT(verdict<gpu::NoRowCheck>(), MENTIONS("out of bounds"));
  CHECK(verdict<gpu::WrongFragment>() == "wrong values");
}

}  // namespace scanstain::testing
