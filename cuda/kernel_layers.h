#pragma once

#include "cuda/layer.h"

namespace scanstain::gpu {

/// The hand-written kernels. How a sum is ordered depends on the layer and not on the batch.
class KernelLayers final : public LayerFactory {
 public:
  std::string name() const override { return "cuda"; }
  std::unique_ptr<Layer> make_layer(Device& device, const FoldedNode& folded, Ends ends) const override;
};

}  // namespace scanstain::gpu
