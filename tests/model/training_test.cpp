#include <numeric>

#include "model/architectures.h"
#include "model/metrics.h"
#include "model/star_convex.h"
#include "model/train/backpropagation.h"
#include "model/train/optimiser.h"
#include "model/train/orthogonalise.h"
#include "model/train/trainer.h"
#include "model/train/twins.h"
#include "tests/support/engine_cases.h"
#include "tests/support/plain_network.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

template <class A, class B>
double dot(const A& a, const B& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Each of two channels is bright where the input is on one side of zero.
void sign_task(Random& random, int, std::span<float> input, std::span<float> target) {
  for (size_t i = 0; i < input.size(); ++i) {
    input[i] = i % 8 == 0 ? random.uniform(-1, 1) : input[i - 1];
    target[2 * i] = input[i] > 0 ? 1 : 0;
    target[2 * i + 1] = 1 - target[2 * i];
  }
}

}  // namespace

TEST_CASE("gradients match finite differences of the plain definition", "[model]") {
  for (const OperationCase& test : operation_cases()) {
    if (test.network.graph.multiply_adds(test.shape.height, test.shape.width) > 4e7) continue;
    Network network = with_formula_weights(test.network.graph);
    const Network original = network;
    cpu::Workers workers(2);
    Backpropagation passes(network, test.shape, workers);
    const std::vector<float> input = named_noise("input", test.shape.elements());
    std::copy(input.begin(), input.end(), passes.input().begin());
    const std::span<const float> output = passes.forward(0);
    const std::vector<double> expected = run_plainly(original, test.shape, input, true);
    CAPTURE(test.name);
    REQUIRE(relative_l2_error(output, std::vector<float>(expected.begin(), expected.end())) < 1e-4);
    const std::vector<float> probe = named_noise("probe", output.size());
    int index = 0;
    for (const auto& [name, gradient] : passes.backward(probe)) {
      if (original.graph.nodes.size() > 8 && index++ % 5 != 0) continue;
      // Weights are float32, so the step that they really took is measured.
      Network moved = original;
      std::vector<float>& weights = moved.weights[name].values;
      std::vector<double> step(weights.size());
      const std::vector<float> direction = named_noise("direction", weights.size());
      for (size_t i = 0; i < weights.size(); ++i) {
        weights[i] += 1e-6F * direction[i];
        step[i] = static_cast<double>(weights[i]) - original.weights.at(name).values[i];
      }
      const double change = dot(run_plainly(moved, test.shape, input, true), probe) - dot(expected, probe);
      const double scale = 1e-6 * (std::sqrt(dot(gradient.values, gradient.values)) + 0.01);
      CAPTURE(name);
      CHECK(dot(gradient.values, step) == Approx(change).epsilon(0).margin(0.01 * scale));
    }
  }
}

TEST_CASE("the losses' gradients match finite differences", "[model]") {
  for (const Loss loss : {intensity_loss, nucleus_loss}) {
    std::vector<float> output = named_noise("output", size_t{2} * 5 * 5);
    std::vector<float> target = named_noise("target", output.size()), gradient(output.size()), unused = gradient;
    for (float& value : target) value = std::abs(value);
    loss(output, target, gradient);
    for (size_t i = 0; i < output.size(); ++i) {
      std::vector<float> up = output, down = output;
      up[i] += 2e-3F;
      down[i] -= 2e-3F;
      if (std::abs(output[i] - target[i]) > 2e-3F)
        CHECK((loss(up, target, unused) - loss(down, target, unused)) / 4e-3 == Approx(gradient[i]).margin(1e-4));
    }
  }
}

TEST_CASE("twins show one sample, and their disagreement has the right gradient", "[model]") {
  constexpr int kSidePx = 32;
  constexpr size_t kPixels = size_t{kSidePx} * kSidePx;
  std::vector<float> inputs(2 * kPixels), targets(4 * kPixels), gradient(targets.size()), unused = gradient;
  Random random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const TwinShift shift = draw_twins(sign_task, random, kSidePx, inputs, targets);
    REQUIRE(add_disagreement(targets, kSidePx, shift, 1, unused) == 0);
    REQUIRE(add_disagreement(targets, kSidePx, {shift.dx > 0 ? shift.dx - 1 : shift.dx + 1, shift.dy}, 1, unused) > 0);
  }
  const std::vector<float> outputs = named_noise("outputs", targets.size());
  const std::vector<float> direction = named_noise("direction", targets.size());
  const auto loss_at = [&](float distance, std::vector<float>& to) {
    std::vector<float> moved = outputs;
    for (size_t i = 0; i < moved.size(); ++i) moved[i] += distance * direction[i];
    return add_disagreement(moved, kSidePx, {3, -2}, 100, to);
  };
  loss_at(0, gradient);
  CHECK(dot(gradient, direction) == Approx((loss_at(0.01F, unused) - loss_at(-0.01F, unused)) / 0.02).epsilon(0.01));
}

TEST_CASE("Adam's first step is the learning rate, and decay spares biases", "[model]") {
  Arrays weights{{"a.conv.weight", {{1, 1, 1, 1}, {2}}}, {"a.conv.bias", {{1}, {2}}}};
  Optimiser({.weight_decay = 0.5F})
      .step(weights, {{"a.conv.weight", {{1, 1, 1, 1}, {30}}}, {"a.conv.bias", {{1}, {-0.01F}}}}, 0.1F);
  CHECK(weights["a.conv.weight"].values[0] == Approx(2 * 0.95 - 0.1));
  CHECK(weights["a.conv.bias"].values[0] == Approx(2.1));
}

TEST_CASE("orthogonalising evens out rows of very different lengths", "[model]") {
  constexpr size_t kRows = 19, kColumns = 75;
  std::vector<float> matrix = named_noise("matrix", kRows * kColumns);
  for (size_t i = 0; i < matrix.size(); ++i) matrix[i] *= i < kColumns ? 20 : 1;
  const std::vector<float> result = orthogonalised(matrix, kRows);
  const auto row = [&](size_t index) { return std::span(result).subspan(index * kColumns, kColumns); };
  for (size_t a = 0; a < kRows; ++a)
    for (size_t b = 0; b < kRows; ++b) CHECK(dot(row(a), row(b)) == Approx(a == b ? 1 : 0).margin(0.55));
  CHECK(dot(result, matrix) > 0);
}

TEST_CASE("training learns, gives the same weights on any number of threads, and stops on NaN", "[model]") {
  Progress silent;
  TrainingSettings settings{
      .steps = 80, .batch = 5, .crop_px = 32, .threads = 1, .learning_rate = 0.01F, .agreement = 0.5F};
  const Network alone = train_network(compact_stain_unet(), sign_task, intensity_loss, settings, silent);
  settings.threads = 3;
  const Network together = train_network(compact_stain_unet(), sign_task, intensity_loss, settings, silent);
  for (const auto& [name, array] : alone.weights) REQUIRE(array.values == together.weights.at(name).values);

  const Shape shape{1, 32, 32, 1};
  std::vector<float> input(shape.elements()), target(2 * input.size()), unused = target;
  Random random(99);
  sign_task(random, 32, input, target);
  const std::vector<double> output = run_plainly(alone, shape, input);
  CHECK(intensity_loss(std::vector<float>(output.begin(), output.end()), target, unused) < 0.25);

  const auto poisoned = [](Random&, int, std::span<float>, std::span<float> wanted) { wanted[0] = NAN; };
  CHECK_THROWS_WITH(train_network(compact_stain_unet(), poisoned, intensity_loss, settings, silent),
                    MENTIONS("diverged"));
}

TEST_CASE("ranking figures and thresholds match worked examples", "[model]") {
  const RankingQuality quality = ranking_quality({{0.9, true}, {0.5, false}, {0.5, true}, {0.1, false}, {0.7, false}});
  CHECK(quality.auroc == Approx(4.5 / 6));
  CHECK(quality.average_precision == Approx((1 + 2.0 / 4) / 2));
  CHECK(std::isnan(ranking_quality({{1, false}}).auroc));
  CHECK(threshold_for_count({0.1, 0.9, 0.5, 0.3}, 2) == Approx(0.4));
  CHECK(threshold_for_count({0.1, 1.0}, 0) > 1);
}

}  // namespace scanstain::testing
