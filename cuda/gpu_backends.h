#pragma once

#include "model/backend.h"

namespace scanstain {

/// Whether this build has CUDA, and this machine a GPU of compute capability 8.0 or later.
bool has_usable_gpu();

/// Both compute in FP16 with FP32 accumulation, and throw if the build or the machine lacks what they need.
std::unique_ptr<Backend> make_cuda_backend();
std::unique_ptr<Backend> make_cudnn_backend();

}  // namespace scanstain
