#pragma once

#include <numeric>

#include "model/train/training_step.h"
#include "tests/support/engine_cases.h"

// Training's cases, written once for every device and for gpu-check.
namespace scanstain::testing {

template <class A, class B>
double dot(const A& a, const B& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(), std::multiplies<double>());
}

/// One forward and one backward pass.
struct Passes {
  std::vector<float> output, input_gradient;
  Arrays weight_gradients;
};
Passes run_passes(TrainingDevice& device, const Network& network, const Shape& shape, std::span<const float> input,
                  std::span<const float> output_gradient);

/// The worst gap between a gradient's product with a direction and the plain definition's finite difference along
/// it, as a share of the gradient's length.
double finite_difference_error(TrainingDevice& device, const OperationCase& test);

/// The worst relative L2 error of the output and the gradients against the plain definition. For an exact case, with
/// its whole numbers, FP16 must give 0.
double gradient_error(TrainingDevice& device, OperationCase test);

/// Recipes in small, which between them use every loss, both norms, dropout, compositing, twins and both optimisers.
std::vector<Recipe> small_recipes();
/// Targets are at the extremes, so that rounding moves no output across the absolute error's kink.
Batch small_batch(const TrainingStep& step, int index);

/// Relative errors of one device's steps against another's.
struct StepErrors {
  double losses = 0;     ///< The worst in three steps.
  double gradients = 0;  ///< Of the first step: the worst array's, as a share of its norm or of the mean norm.
  double weights = 0;    ///< Of what those steps changed, running statistics included.
};
StepErrors step_errors(TrainingDevice& device, TrainingDevice& expected, const Recipe& recipe);
constexpr StepErrors kAllowedInHalves{2e-3, 0.03, 0.1};

/// Of two updates from the same gradients by Muon and Adam, with one between them whose gradients overflowed.
double update_error(TrainingDevice& device, TrainingDevice& expected);

/// One of the train files in tests/reference: three steps of a row of the paper's table.
struct TrainingReference {
  std::string recipe, norm;

  struct Errors {
    double losses = 0;          ///< The worst, relative.
    double gradients = 0;       ///< The worst in a norm or a probe, as a share of the norm.
    double zero_gradients = 0;  ///< The largest norm that should be zero.
  };
  std::string name() const { return recipe + '-' + norm + "-8"; }
  Errors errors(TrainingDevice& device, const Path& folder, int steps = 3) const;
};
std::vector<TrainingReference> training_references();

}  // namespace scanstain::testing
