// Stands in for the back ends that this build leaves out.
#include "common/error.h"
#include "cuda/gpu_backends.h"

namespace scanstain {

#ifndef SCANSTAIN_WITH_CUDA
bool has_usable_gpu() { return false; }

constexpr const char* kNoCuda =
    "this build has no CUDA back end; rebuild with the CUDA toolkit installed, or use --backend cpu";
std::unique_ptr<Backend> make_cuda_backend() { throw Error(kNoCuda); }
std::unique_ptr<TrainingDevice> make_cuda_training_device(Team&) { throw Error(kNoCuda); }
#endif

#ifndef SCANSTAIN_WITH_CUDNN
std::unique_ptr<Backend> make_cudnn_backend() {
  throw Error("this build has no cuDNN back end; rebuild with CUDA and cuDNN 9 installed, or use --backend auto");
}
#endif

}  // namespace scanstain
