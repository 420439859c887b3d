#pragma once

#include "common/file.h"
#include "model/network.h"

namespace scanstain {

/// The float32 tensors of a state dictionary that `torch.save` wrote, in PyTorch 1.6 or later. Counters are left out.
/// It executes nothing from the file. Throws with the cause if the file is damaged or holds anything else.
Arrays read_torch_file(const Path& path);

}  // namespace scanstain
