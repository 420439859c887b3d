#pragma once

#include "cuda/layer.h"
#include "model/backend.h"

namespace scanstain::gpu {

/// Runs graphs on a device, with layers from `factory`. Each session has its own stream, pinned buffers and arena, and
/// replays one CUDA graph: copy in, every layer, copy out.
std::unique_ptr<Backend> make_device_backend(std::shared_ptr<Device> device, std::shared_ptr<LayerFactory> factory);

}  // namespace scanstain::gpu
