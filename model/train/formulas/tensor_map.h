#pragma once

#include "model/train/formulas/norms.h"

namespace scanstain::formulas {

/// Gives each value of a tensor from the values a and b at the same place in two others.
struct TensorMap {
  enum class Kind {
    kScale,               ///< `affine` of a.
    kMix,                 ///< `affine` of a and b.
    kTanh,                ///< Of a.
    kTanhGradient,        ///< The gradient a, back through a tanh whose input was b.
    kActivationGradient,  ///< The gradient a, back through a leaky ReLU whose input was b, times `*factor`.
    kComposite,           ///< `*factor` of a, and the rest of the intensity b as it stands on [-1, 1].
    kDropout,             ///< Zero or twice a. The same seed and indices give the same choices.
  };
  Kind kind;
  bool adds = false;  ///< To what the result holds. For kActivationGradient.
  Affine affine{};
  int image_coefficients = 0;  ///< From one image's coefficients to the next's.
  float slope = 1;
  const float* factor = nullptr;  ///< Null for 1.
  const uint32_t* seed = nullptr;
  uint32_t stream = 0, first_index = 0;

  SCANSTAIN_PORTABLE float factor_value() const { return factor != nullptr ? *factor : 1; }

  /// `as` is `kind`, and `share` is `factor_value()`, given apart so that a loop need not look them up.
  SCANSTAIN_PORTABLE float operator()(Kind as, float share, float a, float b, int coefficient, uint32_t index) const {
    switch (as) {
      case Kind::kScale:
        return a * affine.first[coefficient] + affine.offset[coefficient];
      case Kind::kMix:
        return a * affine.first[coefficient] + b * affine.second[coefficient] + affine.offset[coefficient];
      case Kind::kTanh:
        return 2 * sigmoid(2 * a) - 1;
      case Kind::kTanhGradient: {
        const float small = sigmoid(-2 * fabsf(b));
        return a * 4 * small * (1 - small);
      }
      case Kind::kActivationGradient:
        return share * a * (b > 0 ? 1 : slope);
      case Kind::kComposite:
        return share * a + (1 - share) * (2 * b - 1);
      default:
        return hashed_bits(hashed_bits(*seed, stream), first_index + index) >> 31 != 0 ? 2 * a : 0;
    }
  }
};

}  // namespace scanstain::formulas
