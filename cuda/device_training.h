#pragma once

#include "cuda/device.h"
#include "model/train/training_device.h"

namespace scanstain::gpu {

/// Makes the team whose calls are enqueued on a stream.
using TeamFactory = std::function<std::unique_ptr<Team>(Stream& stream)>;

/// Training by the hand-written kernels: FP16 tensors and factors, with sums, master weights and optimiser in float32.
/// A whole step is one CUDA graph. Without a factory it trains alone.
std::unique_ptr<TrainingDevice> make_training_device(const std::shared_ptr<Device>& device,
                                                     const TeamFactory& join = {});

}  // namespace scanstain::gpu
