#pragma once

#include "model/backend.h"
#include "model/cpu/weight_matrices.h"

namespace scanstain {

/// These throw if the processor cannot do `precision`.
void require_cpu_precision(Precision precision);
std::unique_ptr<Backend> make_cpu_backend(Precision precision);
std::unique_ptr<Backend> make_cpu_backend(cpu::Multiplier multiplier);

}  // namespace scanstain
