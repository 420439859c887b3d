#include "tests/emulator/emulated_device.h"

#include <cstring>
#include <utility>

#include "common/aligned_buffer.h"
#include "common/error.h"
#include "cuda/device_backend.h"
#include "cuda/kernel_layers.h"
#include "cuda/kernels/kernel_table.h"

namespace scanstain::gpu::emulator {
namespace {

class EmulatedStream final : public Stream {
 public:
  explicit EmulatedStream(EmulatedDevice& device) : device_(device) {}

  void enqueue(std::function<void()> work) {
    if (!recording_) throw Error("work was enqueued outside a recording");
    (lane_ != nullptr ? *lane_ : graph_).push_back(std::move(work));
  }
  void copy(void* to, const void* from, size_t bytes) override {
    enqueue([=] { std::memcpy(to, from, bytes); });
  }
  void launch(KernelId kernel, int blocks, const void* arguments, size_t argument_bytes) override {
    if (argument_bytes != device_.kernels.at(static_cast<size_t>(kernel)).argument_bytes)
      throw Error("a kernel was given another kernel's arguments");
    const auto* bytes = static_cast<const std::byte*>(arguments);
    enqueue([this, kernel, blocks, copy = std::vector(bytes, bytes + argument_bytes)] {
      device_.run(kernel, blocks, copy.data());
    });
  }
  /// A lane's work comes as late as it may, and the last lane's first, which shows a wait that is missing.
  void aside(int lane, const std::function<void()>& work) override {
    lane_ = &lanes_[-lane];
    work();
    lane_ = nullptr;
  }
  void rejoin() override {
    for (const auto& [lane, works] : std::exchange(lanes_, {})) graph_.insert(graph_.end(), works.begin(), works.end());
  }
  void record(const std::function<void()>& work) override {
    graph_.clear();
    recording_ = true;
    work();
    recording_ = false;
    if (!lanes_.empty()) throw Error("a lane never rejoined");
  }
  void replay() override {
    for (const auto& work : graph_) work();
  }
  void* handle() override { return this; }

 private:
  EmulatedDevice& device_;
  using Works = std::vector<std::function<void()>>;
  Works graph_;
  std::map<int, Works> lanes_;
  Works* lane_ = nullptr;
  bool recording_ = false;
};

}  // namespace

EmulatedDevice::EmulatedDevice(bool reversed) : reversed_(reversed) {
  for (const Kernel& kernel : kernel_table<Kernel>()) kernels.push_back(kernel);
}

Memory EmulatedDevice::allocate_pinned(size_t bytes) {
  const auto buffer = std::make_shared<AlignedBuffer<std::byte>>(bytes);
  std::memset(buffer->data(), 0xFF, bytes);
  return {buffer, buffer->data()};
}

Memory EmulatedDevice::allocate(size_t bytes) {
  constexpr size_t kGapBytes = 4096;  // so that an overrun does not land in the next allocation
  const Memory memory = allocate_pinned(bytes + kGapBytes);
  const auto start = reinterpret_cast<uintptr_t>(memory.get());
  const std::lock_guard lock(mutex_);
  allocations_[start] = start + bytes;
  return {memory.get(), [this, memory, start](std::byte*) {
            const std::lock_guard free_lock(mutex_);
            allocations_.erase(start);
          }};
}

Memory EmulatedDevice::allocate_zeros(size_t bytes) {
  Memory memory = allocate(bytes);
  std::memset(memory.get(), 0, bytes);
  return memory;
}

void EmulatedDevice::copy(void* to, const void* from, size_t bytes) { std::memcpy(to, from, bytes); }

std::unique_ptr<Stream> EmulatedDevice::open_stream() { return std::make_unique<EmulatedStream>(*this); }

void EmulatedDevice::run(KernelId id, int blocks, const void* arguments) {
  const Kernel& kernel = kernels.at(static_cast<size_t>(id));
  const std::lock_guard lock(mutex_);
  launched.insert(id);
  bank_conflicts += run_blocks(
      {[&](void* shared) { kernel.run(arguments, shared); }, blocks, kernel.shared_bytes, reversed_, allocations_});
}

std::unique_ptr<Backend> make_backend(std::shared_ptr<EmulatedDevice> device) {
  return make_device_backend(std::move(device), std::make_shared<KernelLayers>());
}

void enqueue_on(Stream& stream, std::function<void()> work) {
  static_cast<EmulatedStream*>(stream.handle())->enqueue(std::move(work));
}

}  // namespace scanstain::gpu::emulator
