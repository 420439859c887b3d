#include "cuda/device_backend.h"
#include "cuda/gpu_backends.h"
#include "cuda/kernel_layers.h"

namespace scanstain {

bool has_usable_gpu() { return gpu::gpu_problem() == nullptr; }

std::unique_ptr<Backend> make_cuda_backend() {
  return gpu::make_device_backend(gpu::open_cuda_device(), std::make_shared<gpu::KernelLayers>());
}

}  // namespace scanstain
