#pragma once

#include "model/train/training_device.h"

namespace scanstain::testing {

/// Every operation by its definition, one value at a time. It needs no library, so a bare GPU host has it to compare
/// with.
std::unique_ptr<TrainingDevice> make_plain_training_device();

}  // namespace scanstain::testing
