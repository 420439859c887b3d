#pragma once

#include "common/portable.h"

namespace scanstain {

/// How values stand for a stain's intensity: as it is, on [-1, 1], or as a logit.
enum class Coding { kIntensity, kSigned, kLogit };

SCANSTAIN_PORTABLE float intensity(float value, Coding coding) {
  return coding == Coding::kLogit ? sigmoid(value) : coding == Coding::kSigned ? (value + 1) / 2 : value;
}

}  // namespace scanstain
