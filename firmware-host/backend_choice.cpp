#include "firmware-host/backend_choice.h"

#include "common/error.h"
#include "cuda/gpu_backends.h"
#include "model/cpu/cpu_backend.h"

namespace scanstain {

std::vector<std::unique_ptr<Backend>> candidate_backends(const EngineOptions& options) {
  std::vector<std::unique_ptr<Backend>> backends;
  const bool allows_gpu = options.precision.value_or(Precision::kFloat16) == Precision::kFloat16;
  if (options.backend == "cuda" || options.backend == "cudnn") {
    if (!allows_gpu) throw Error("the ", options.backend, " back end computes in fp16; use --precision fp16 or auto");
    backends.push_back(options.backend == "cuda" ? make_cuda_backend() : make_cudnn_backend());
    return backends;
  }
  if (options.backend == "auto" && allows_gpu && has_usable_gpu()) backends.push_back(make_cuda_backend());
  if (options.precision) {
    if (backends.empty()) backends.push_back(make_cpu_backend(*options.precision));
    return backends;
  }
  if (cpu::has_fast_bfloat16()) backends.push_back(make_cpu_backend(Precision::kBfloat16));
  backends.push_back(make_cpu_backend(Precision::kFloat32));
  return backends;
}

}  // namespace scanstain
