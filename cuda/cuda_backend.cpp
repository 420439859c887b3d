#include "cuda/device_backend.h"
#include "cuda/device_training.h"
#include "cuda/gpu_backends.h"
#include "cuda/kernel_layers.h"
#include "cuda/nccl_team.h"

namespace scanstain {

bool has_usable_gpu() { return gpu::gpu_problem() == nullptr; }

std::unique_ptr<Backend> make_cuda_backend() {
  return gpu::make_device_backend(gpu::open_cuda_device(), std::make_shared<gpu::KernelLayers>());
}

std::unique_ptr<TrainingDevice> make_cuda_training_device(Team& hosts) {
  const auto join = [&](gpu::Stream& stream) { return gpu::join_by_nccl(hosts, stream); };
  return gpu::make_training_device(gpu::open_cuda_device(hosts.local_rank()),
                                   hosts.size() > 1 ? join : gpu::TeamFactory());
}

}  // namespace scanstain
