#pragma once

#include <variant>

#include "model/train/formulas/losses.h"
#include "model/train/formulas/norms.h"
#include "model/train/formulas/updates.h"

namespace scanstain::formulas {

/// Work on float32 arrays, written once for a CPU's loops and for CUDA kernels. A formula is called for each index,
/// in any order and at once, and returns that index's part of a sum. Its pointers are to the device's memory.
using Formula = std::variant<IntensityLoss, AbsoluteLoss, VerdictLoss, NucleusLoss, Disagreement, ShowStains,
                             ShownGradient, Normalise, NormGradient, BiasGradient, GradientSquare, Adam, MuonMomentum,
                             Clear, ToUnitLength, MuonDescent, MatrixProduct>;

}  // namespace scanstain::formulas
