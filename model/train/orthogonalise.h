#pragma once

#include <vector>

namespace scanstain {

/// Brings all singular values of a row-major matrix near 1 and keeps its singular vectors, by five Newton-Schulz steps.
std::vector<float> orthogonalised(const std::vector<float>& matrix, int rows);

}  // namespace scanstain
