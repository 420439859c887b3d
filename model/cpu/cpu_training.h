#pragma once

#include "model/train/training_device.h"

namespace scanstain {

/// Tensors are float32. With bfloat16, only the factors of the larger convolutions are rounded. Throws if the
/// processor cannot do `precision`. The team must outlive the device.
std::unique_ptr<TrainingDevice> make_cpu_training_device(Precision precision, int threads, Team& team);

}  // namespace scanstain
