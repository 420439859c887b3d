#pragma once

#include <algorithm>

#include "model/backend.h"

namespace scanstain {

/// Plans the network for one input and runs it. Repeated runs should keep a session instead.
inline std::vector<float> run_on(const Backend& backend, const Network& network, const Shape& shape,
                                 std::span<const float> input, int threads = 1, const InputScaling& scaling = {}) {
  const auto plan = backend.plan(network, shape);
  const auto session = plan->open_session(threads);
  std::copy(input.begin(), input.end(), session->input().begin());
  const std::span<const float> output = session->run(scaling);
  return {output.begin(), output.end()};
}

}  // namespace scanstain
