#pragma once

#include "common/image.h"
#include "firmware-host/backend_choice.h"

namespace scanstain {

/// Runs a network on one image as it is, with no normalisation and no windows, and returns each output channel.
/// With a seed, the paper's dropout is on. Throws if the image's sides do not suit the network or it is not finite.
std::vector<ImageF> apply_network(const Network& network, const ImageF& input, const EngineOptions& engine,
                                  std::optional<uint32_t> dropout_seed);

}  // namespace scanstain
