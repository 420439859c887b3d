#pragma once

#include "sections/overview.h"
#include "sections/rotation_search.h"

namespace scanstain {

struct Registration {
  /// From one slide's pixels to the other's. It is rigid, but for the ratio of their pixel sizes, and mirrors if a
  /// section lies face down.
  Affine map;
  /// How much better the sections' detail agrees than at any other angle, in units of what chance gives.
  double credibility;
};

/// At any angle. Pixels are taken to be of one size unless both sizes are known. Throws if no alignment is credible.
Registration register_sections(const Overview& a, const Overview& b, ThreadPool& pool);

}  // namespace scanstain
