#pragma once

#include <mutex>
#include <set>
#include <vector>

#include "cuda/device.h"
#include "model/backend.h"
#include "tests/emulator/block_runner.h"

namespace scanstain::gpu::emulator {

/// A kernel's real source, compiled for the host.
struct Kernel {
  void (*run)(const void* arguments, void* shared);
  size_t argument_bytes;
  int shared_bytes;

  template <class Source>
  static Kernel of() {
    using Arguments = typename Source::Arguments;
    return {[](const void* arguments, void* shared) { Source::run(*static_cast<const Arguments*>(arguments), shared); },
            sizeof(Arguments), Source::kSharedBytes};
  }
};

/// A GPU in software. New memory is NaN, and a recorded graph runs only when it is replayed.
class EmulatedDevice final : public Device {
 public:
  explicit EmulatedDevice(bool reversed = false);

  Memory allocate(size_t bytes) override;
  Memory allocate_pinned(size_t bytes) override;
  Memory allocate_zeros(size_t bytes) override;
  void copy(void* to, const void* from, size_t bytes) override;
  std::unique_ptr<Stream> open_stream() override;

  void run(KernelId id, int blocks, const void* arguments);

  std::vector<Kernel> kernels;  ///< By KernelId. A test may replace one.
  std::set<KernelId> launched;
  uint64_t bank_conflicts = 0;

 private:
  bool reversed_;
  std::mutex mutex_;
  Allocations allocations_;
};

/// The CUDA back end on an emulated device.
std::unique_ptr<Backend> make_backend(std::shared_ptr<EmulatedDevice> device = std::make_shared<EmulatedDevice>());

/// Enqueues host code, as a library would its own kernels.
void enqueue_on(Stream& stream, std::function<void()> work);

}  // namespace scanstain::gpu::emulator
