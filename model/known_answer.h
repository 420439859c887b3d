#pragma once

#include "model/backend.h"
#include "model/model.h"

namespace scanstain {

/// The network's output for a fixed pattern of spots. The pattern repeats, so where a halo is cropped one period of
/// the output is stored, and it checks every pixel of a whole window.
Array compute_known_answer(const Network& network, const Backend& backend);

/// The dimensions that `compute_known_answer` gives: height, width, channels.
std::vector<int> known_answer_dimensions(const Graph& graph);

/// The worst relative L2 error in the batch, on a session planned for windows of that size with the model's halo.
double known_answer_error(const Model& model, Session& session, int width_px, int height_px);

}  // namespace scanstain
