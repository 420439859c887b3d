#pragma once

#include <functional>
#include <span>

#include "common/numeric.h"

namespace scanstain {

/// Draws one square input on [-1, 1] and its target. It is called from several threads.
using Sampler = std::function<void(Random& random, int side_px, std::span<float> input, std::span<float> target)>;

}  // namespace scanstain
