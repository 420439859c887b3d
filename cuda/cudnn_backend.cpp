#include <cudnn.h>

#include <array>

#include "common/error.h"
#include "cuda/device_backend.h"
#include "cuda/gpu_backends.h"
#include "cuda/library_layer.h"
#include "cuda/optional_library.h"

namespace scanstain::gpu {
namespace {

const OptionalLibrary& cudnn() {
  static const OptionalLibrary kLibrary({"libcudnn.so.9", SCANSTAIN_CUDNN_LIBRARY},
                                        "the cudnn back end needs cuDNN 9, and libcudnn.so.9 cannot be loaded");
  return kLibrary;
}
#define SCANSTAIN_CUDNN(name) cudnn().function<decltype(name)>(#name)

void check(cudnnStatus_t status, const char* action) {
  if (status != CUDNN_STATUS_SUCCESS)
    throw Error("cuDNN cannot ", action, ": ", SCANSTAIN_CUDNN(cudnnGetErrorString)(status));
}

template <class Object>
std::shared_ptr<Object> create(cudnnStatus_t (*make)(Object**), cudnnStatus_t (*destroy)(Object*)) {
  Object* object = nullptr;
  check(make(&object), "start");
  return {object, destroy};
}

std::shared_ptr<cudnnTensorStruct> describe(const Shape& shape) {
  auto tensor = create(SCANSTAIN_CUDNN(cudnnCreateTensorDescriptor), SCANSTAIN_CUDNN(cudnnDestroyTensorDescriptor));
  check(SCANSTAIN_CUDNN(cudnnSetTensor4dDescriptor)(tensor.get(), CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, shape.batch,
                                                    shape.channels, shape.height, shape.width),
        "describe a tensor");
  return tensor;
}

/// A transposed convolution is the gradient, for the data, of the convolution from its output to its input.
class CudnnLayer final : public LibraryLayer {
 public:
  CudnnLayer(Device& device, const FoldedNode& folded, cudnnHandle_t handle) : LibraryLayer(device, folded) {
    const bool transposed = node_.transposed;
    check(SCANSTAIN_CUDNN(cudnnSetFilter4dDescriptor)(filter_.get(), CUDNN_DATA_HALF, CUDNN_TENSOR_NHWC,
                                                      (transposed ? in_ : out_).channels,
                                                      (transposed ? out_ : in_).channels, node_.kernel, node_.kernel),
          "describe a filter");
    check(SCANSTAIN_CUDNN(cudnnSetConvolution2dDescriptor)(convolution_.get(), node_.padding(), node_.padding(),
                                                           node_.stride, node_.stride, 1, 1, CUDNN_CROSS_CORRELATION,
                                                           CUDNN_DATA_FLOAT),
          "describe a convolution");
    check(SCANSTAIN_CUDNN(cudnnSetConvolutionMathType)(convolution_.get(), CUDNN_TENSOR_OP_MATH), "use tensor cores");
    int found = 0;
    if (transposed) {
      std::array<cudnnConvolutionBwdDataAlgoPerf_t, kMostTrials> trials{};
      check(SCANSTAIN_CUDNN(cudnnFindConvolutionBackwardDataAlgorithm)(handle, filter_.get(), input_.get(),
                                                                       convolution_.get(), output_.get(), kMostTrials,
                                                                       &found, trials.data()),
            "time its algorithms");
      backward_ = adopt_fastest(trials.data(), found);
    } else {
      std::array<cudnnConvolutionFwdAlgoPerf_t, kMostTrials> trials{};
      check(
          SCANSTAIN_CUDNN(cudnnFindConvolutionForwardAlgorithm)(handle, input_.get(), filter_.get(), convolution_.get(),
                                                                output_.get(), kMostTrials, &found, trials.data()),
          "time its algorithms");
      forward_ = adopt_fastest(trials.data(), found);
    }
  }

 private:
  static constexpr int kMostTrials = 16;

  /// cuDNN sorts its trials by time.
  template <class Trial>
  auto adopt_fastest(const Trial* trials, int count) -> decltype(trials->algo) {
    constexpr size_t kMostWorkspaceBytes = 1 << 30;
    for (const Trial& trial : std::span(trials, count)) {
      if (trial.status != CUDNN_STATUS_SUCCESS || trial.determinism != CUDNN_DETERMINISTIC ||
          trial.memory > kMostWorkspaceBytes)
        continue;
      check(SCANSTAIN_CUDNN(cudnnSetConvolutionMathType)(convolution_.get(), trial.mathType), "set the math type");
      workspace_bytes_ = trial.memory;
      return trial.algo;
    }
    throw Error("cuDNN has no deterministic algorithm for node '", node_.name, "'");
  }

  size_t library_workspace_bytes() const override { return workspace_bytes_; }

  void convolve(Stream&, void* library, const Half* input, const Half* filters, Half* output,
                std::byte* workspace) const override {
    const float one = 1, zero = 0;
    auto* handle = static_cast<cudnnHandle_t>(library);
    check(node_.transposed ? SCANSTAIN_CUDNN(cudnnConvolutionBackwardData)(
                                 handle, &one, filter_.get(), filters, input_.get(), input, convolution_.get(),
                                 backward_, workspace, workspace_bytes_, &zero, output_.get(), output)
                           : SCANSTAIN_CUDNN(cudnnConvolutionForward)(handle, &one, input_.get(), input, filter_.get(),
                                                                      filters, convolution_.get(), forward_, workspace,
                                                                      workspace_bytes_, &zero, output_.get(), output),
          "convolve");
  }

  std::shared_ptr<cudnnTensorStruct> input_ = describe(in_), output_ = describe(out_);
  std::shared_ptr<cudnnFilterStruct> filter_ =
      create(SCANSTAIN_CUDNN(cudnnCreateFilterDescriptor), SCANSTAIN_CUDNN(cudnnDestroyFilterDescriptor));
  std::shared_ptr<cudnnConvolutionStruct> convolution_ =
      create(SCANSTAIN_CUDNN(cudnnCreateConvolutionDescriptor), SCANSTAIN_CUDNN(cudnnDestroyConvolutionDescriptor));
  cudnnConvolutionFwdAlgo_t forward_{};
  cudnnConvolutionBwdDataAlgo_t backward_{};
  size_t workspace_bytes_ = 0;
};

class CudnnLayers final : public LayerFactory {
 public:
  std::string name() const override { return "cudnn"; }
  std::unique_ptr<Layer> make_layer(Device& device, const FoldedNode& folded, Ends) const override {
    return std::make_unique<CudnnLayer>(device, folded, planning_handle_.get());
  }
  std::shared_ptr<void> open_library(Stream& stream) const override {
    auto handle = create(SCANSTAIN_CUDNN(cudnnCreate), SCANSTAIN_CUDNN(cudnnDestroy));
    check(SCANSTAIN_CUDNN(cudnnSetStream)(handle.get(), static_cast<cudaStream_t>(stream.handle())), "use a stream");
    return handle;
  }

 private:
  std::shared_ptr<cudnnContext> planning_handle_ = create(SCANSTAIN_CUDNN(cudnnCreate), SCANSTAIN_CUDNN(cudnnDestroy));
};

}  // namespace
}  // namespace scanstain::gpu

std::unique_ptr<scanstain::Backend> scanstain::make_cudnn_backend() {
  auto device = gpu::open_cuda_device();
  return gpu::make_device_backend(std::move(device), std::make_shared<gpu::CudnnLayers>());
}
