#pragma once

#include "common/file.h"
#include "model/backend.h"

// Cases written once, for every back end, the gradient check and gpu-check.
namespace scanstain::testing {

/// Mostly zeros, so that sums stay within FP16's whole numbers.
void make_small_whole(std::vector<float>& values, const std::string& name);

/// A small graph that ends in the operation under test, on an awkward shape.
struct OperationCase {
  std::string name;
  Network network;
  Shape shape;
  /// Weights and inputs are small whole numbers, so direct convolution in FP16 must be right to the last bit.
  bool exact;

  std::vector<float> input() const;
  /// Relative L2 error against the plain definition.
  double error(const Backend& backend) const;
};
std::vector<OperationCase> operation_cases();

/// One of the forward files in tests/reference.
struct ReferenceCase {
  std::string name;
  Graph graph;
  bool full_size;

  Arrays expected(const Path& folder) const;
  /// The reference's input, [256][256][channels].
  std::vector<float> input() const;
  double error(const Backend& backend, const Network& formula_network, const Path& folder) const;
};
std::vector<ReferenceCase> reference_cases();

}  // namespace scanstain::testing
