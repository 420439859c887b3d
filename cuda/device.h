#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "cuda/kernels/arguments.h"

namespace scanstain::gpu {

/// Freed with its last owner.
using Memory = std::shared_ptr<std::byte>;

/// Work in order. The calls that enqueue may be made only within `record`.
class Stream {
 public:
  virtual ~Stream() = default;
  /// Between pinned and device memory, in either direction.
  virtual void copy(void* to, const void* from, size_t bytes) = 0;
  /// `arguments` points to the kernel's own structure, and is copied.
  virtual void launch(KernelId kernel, int blocks, const void* arguments, size_t argument_bytes) = 0;
  /// What `enqueue` enqueues follows all that came before on the main lane and on `lane`, and runs beside whatever
  /// comes next, until `rejoin`. Calls do not nest.
  virtual void aside(int lane, const std::function<void()>& enqueue) = 0;
  virtual void rejoin() = 0;
  /// Captures what `enqueue` enqueues as a CUDA graph, without running it.
  virtual void record(const std::function<void()>& enqueue) = 0;
  /// Runs the recorded graph, and sleeps until it is done.
  virtual void replay() = 0;
  /// The cudaStream_t, for libraries.
  virtual void* handle() = 0;

  template <class Arguments>
  void launch(KernelId kernel, int blocks, const Arguments& arguments) {
    launch(kernel, blocks, &arguments, sizeof arguments);
  }
};

/// What host code needs of a GPU. The emulator implements it too, so tests run the host code that a GPU runs.
class Device {
 public:
  virtual ~Device() = default;
  virtual Memory allocate(size_t bytes) = 0;
  virtual Memory allocate_pinned(size_t bytes) = 0;
  /// These two are complete on return. A copy is between any host memory and the device's.
  virtual Memory allocate_zeros(size_t bytes) = 0;
  virtual void copy(void* to, const void* from, size_t bytes) = 0;
  virtual std::unique_ptr<Stream> open_stream() = 0;

  Memory upload(const void* data, size_t bytes) {
    Memory memory = allocate(bytes);
    copy(memory.get(), data, bytes);
    return memory;
  }
};

/// Why no GPU can be used, or null if one can.
const char* gpu_problem();
/// `index` counts round the GPUs that are visible.
std::shared_ptr<Device> open_cuda_device(int index = 0);

}  // namespace scanstain::gpu
