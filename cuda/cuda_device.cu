#include <cuda_runtime.h>

#include <map>
#include <vector>

#include "common/error.h"
#include "cuda/device.h"
#include "cuda/kernels/kernel_table.h"

namespace scanstain::gpu {
namespace {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw Error("CUDA cannot ", action, ": ", cudaGetErrorString(status));
}

template <class Kernel>
__global__ void __launch_bounds__(kBlockThreads)
    run_kernel(const __grid_constant__ typename Kernel::Arguments arguments) {
  extern __shared__ __align__(128) unsigned char shared[];
  Kernel::run(arguments, shared);
}

struct Entry {
  const void* function;
  int shared_bytes;

  template <class Kernel>
  static Entry of() {
    return {reinterpret_cast<const void*>(run_kernel<Kernel>), Kernel::kSharedBytes};
  }
};

const auto kKernels = kernel_table<Entry>();

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

/// The current GPU belongs to the thread, and one thread may drive two.
void use_gpu(int gpu) { check(cudaSetDevice(gpu), "choose a GPU"); }

Owned<cudaStream_t> create_stream(int gpu) {
  use_gpu(gpu);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return {stream, cudaStreamDestroy};
}

Owned<cudaEvent_t> create_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags | cudaEventDisableTiming), "create an event");
  return {event, cudaEventDestroy};
}

class CudaStream final : public Stream {
 public:
  explicit CudaStream(int gpu) : gpu_(gpu) {}

  void copy(void* to, const void* from, size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, current_), "copy");
  }

  void launch(KernelId kernel, int blocks, const void* arguments, size_t) override {
    const Entry& entry = kKernels.at(static_cast<size_t>(kernel));
    void* parameters[] = {const_cast<void*>(arguments)};
    check(cudaLaunchKernel(entry.function, dim3(blocks), dim3(kBlockThreads), parameters, entry.shared_bytes, current_),
          "launch a kernel");
  }

  void aside(int lane, const std::function<void()>& enqueue) override {
    if (lanes_.count(lane) == 0) lanes_.emplace(lane, create_stream(gpu_));
    current_ = lanes_.at(lane).get();
    follow(stream_.get(), current_);
    enqueue();
    current_ = stream_.get();
  }

  void rejoin() override {
    for (const auto& [lane, stream] : lanes_) follow(stream.get(), stream_.get());
    for (auto& [lane, stream] : lanes_) finished_lanes_.push_back(std::move(stream));
    lanes_.clear();
  }

  void record(const std::function<void()>& enqueue) override {
    use_gpu(gpu_);
    // Relaxed, because other workers allocate and run meanwhile, and cuDNN may allocate on a first call.
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeRelaxed), "begin a graph");
    std::exception_ptr failure;
    try {
      enqueue();
    } catch (...) {
      failure = std::current_exception();
    }
    cudaGraph_t captured = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream_.get(), &captured);
    finished_lanes_.clear();
    const Owned<cudaGraph_t> graph(captured, cudaGraphDestroy);
    if (failure) std::rethrow_exception(failure);
    check(status, "capture a graph");
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiateWithFlags(&executable, captured, 0), "instantiate a graph");
    executable_.reset(executable);
  }

  void replay() override {
    use_gpu(gpu_);
    check(cudaGraphLaunch(executable_.get(), stream_.get()), "launch a graph");
    check(cudaEventRecord(finished_.get(), stream_.get()), "record an event");
    check(cudaEventSynchronize(finished_.get()), "run the network");
  }

  void* handle() override { return stream_.get(); }

 private:
  void follow(cudaStream_t earlier, cudaStream_t later) {
    check(cudaEventRecord(link_.get(), earlier), "record an event");
    check(cudaStreamWaitEvent(later, link_.get()), "wait for an event");
  }

  int gpu_;
  Owned<cudaStream_t> stream_ = create_stream(gpu_);
  cudaStream_t current_ = stream_.get();
  std::map<int, Owned<cudaStream_t>> lanes_;
  std::vector<Owned<cudaStream_t>> finished_lanes_;  // part of the capture until it ends
  Owned<cudaEvent_t> link_ = create_event(0);
  // Sleeping rather than spinning leaves a Jetson's few cores to the other workers.
  Owned<cudaEvent_t> finished_ = create_event(cudaEventBlockingSync);
  Owned<cudaGraphExec_t> executable_{nullptr, cudaGraphExecDestroy};
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int gpu) : gpu_(gpu) {
    for (const Entry& entry : kKernels)
      check(cudaFuncSetAttribute(entry.function, cudaFuncAttributeMaxDynamicSharedMemorySize, entry.shared_bytes),
            "load the kernels on this GPU");
  }

  Memory allocate(size_t bytes) override {
    use_gpu(gpu_);
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), "allocate GPU memory");
    return {static_cast<std::byte*>(memory), cudaFree};
  }

  Memory allocate_pinned(size_t bytes) override {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, bytes), "allocate pinned memory");
    return {static_cast<std::byte*>(memory), cudaFreeHost};
  }

  // A plain cudaMemset or cudaMemcpy may return before the bytes land, and the other streams would not wait for it.
  Memory allocate_zeros(size_t bytes) override {
    Memory memory = allocate(bytes);
    check(cudaMemsetAsync(memory.get(), 0, bytes, copies_.get()), "clear GPU memory");
    check(cudaStreamSynchronize(copies_.get()), "clear GPU memory");
    return memory;
  }

  void copy(void* to, const void* from, size_t bytes) override {
    use_gpu(gpu_);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, copies_.get()), "copy");
    check(cudaStreamSynchronize(copies_.get()), "copy");
  }

  std::unique_ptr<Stream> open_stream() override { return std::make_unique<CudaStream>(gpu_); }

 private:
  int gpu_;
  Owned<cudaStream_t> copies_ = create_stream(gpu_);
};

}  // namespace

const char* gpu_problem() {
  int major = 0;
  if (const cudaError_t status = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
      status != cudaSuccess) {
    cudaGetLastError();
    return status == cudaErrorInsufficientDriver ? "the NVIDIA driver is missing, or older than this build's CUDA"
                                                 : cudaGetErrorString(status);
  }
  return major < 8 ? "its compute capability is below 8.0" : nullptr;
}

std::shared_ptr<Device> open_cuda_device(int index) {
  if (const char* problem = gpu_problem()) throw Error("there is no usable GPU: ", problem, "; use --backend cpu");
  int count = 1;
  check(cudaGetDeviceCount(&count), "count the GPUs");
  return std::make_shared<CudaDevice>(index % count);
}

}  // namespace scanstain::gpu
