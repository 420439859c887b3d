#pragma once

#include "model/train/recipe.h"

namespace scanstain {

/// Images a second, from the median of `repeats` timed rounds after two to warm up. It includes filling the input and,
/// on a GPU, both copies; there two sessions run at once, as in the pipeline, so that copies overlap with compute.
double images_per_second(const Backend& backend, const Network& network, const Shape& input, int threads, int repeats,
                         int runs_a_round);

/// The same for whole training steps, with both updates and the copy of the batch, halfway through compositing.
double trained_images_per_second(TrainingDevice& device, const Recipe& recipe, int repeats, int steps_a_round);

}  // namespace scanstain
