#pragma once

#include "model/train/training_device.h"

namespace scanstain {

/// Whether this build has CUDA, and this machine a GPU of compute capability 8.0 or later.
bool has_usable_gpu();

/// Both compute in FP16 with FP32 accumulation, and throw if the build or the machine lacks what they need.
std::unique_ptr<Backend> make_cuda_backend();
std::unique_ptr<Backend> make_cudnn_backend();

/// The same kernels for training, on the GPU that goes with this rank of `hosts`, which must outlive it.
std::unique_ptr<TrainingDevice> make_cuda_training_device(Team& hosts);

}  // namespace scanstain
