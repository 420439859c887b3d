#pragma once

#include "model/train/formulas/losses.h"
#include "model/train/sampler.h"

// Twins are two views of one sample, some pixels apart, turned, and photographed a little differently. A network that
// is made to agree on them depends less on where a cell falls on its strides, on how the slide lies, on the camera, and
// on the last digits of a slide's statistics.
namespace scanstain {

/// Fills two inputs of one channel, and two targets of the same side.
formulas::TwinShift draw_twins(const Sampler& sampler, Random& random, int side_px, std::span<float> inputs,
                               std::span<float> targets);

}  // namespace scanstain
