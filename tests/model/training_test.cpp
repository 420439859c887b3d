#include <hwy/targets.h>

#include "model/architectures.h"
#include "model/cpu/cpu_training.h"
#include "model/cpu/weight_matrices.h"
#include "tests/support/plain_network.h"
#include "tests/support/plain_training.h"
#include "tests/support/testing.h"
#include "tests/support/training_cases.h"

namespace scanstain::testing {
namespace {

std::unique_ptr<TrainingDevice> cpu_device(Precision precision = Precision::kFloat32, int threads = 2) {
  static Team alone;
  return make_cpu_training_device(precision, threads, alone);
}

/// Compares a formula's gradient with a central difference of its sum, along a random direction.
void check_gradient(std::vector<float>& values, const std::vector<float>& gradient,
                    const std::function<double()>& sum) {
  const std::vector<float> start = values, direction = named_noise("direction", values.size());
  sum();
  const double expected = dot(gradient, direction), length = std::sqrt(dot(gradient, gradient));
  const auto sum_at = [&](float distance) {
    for (size_t i = 0; i < values.size(); ++i) values[i] = start[i] + distance * direction[i];
    return sum();
  };
  CHECK((sum_at(1e-3F) - sum_at(-1e-3F)) / 2e-3 == Approx(expected).margin(0.01 * length));
  values = start;
}

}  // namespace

TEST_CASE("the recipes have the parameter counts of the paper's Table 2", "[training]") {
  const std::map<std::string, size_t> counts{{"MCD", 216'183'747},       {"MC", 218'947'332}, {"MD", 216'183'747},
                                             {"M", 218'947'332},         {"D", 92'045'635},   {"pix2pix", 114'344'836},
                                             {"Regression", 213'406'914}};
  for (const auto& [name, count] : counts) {
    CAPTURE(name);
    CHECK(named_recipe(name).count_parameters() == count);
    CHECK(named_recipe(name).compositing == (name.starts_with("MC") || name == "Regression"));
    for (const Norm norm : {Norm::kBatch, Norm::kInstance}) {
      const Graph generator = named_recipe(name, 3, norm).generator;
      CHECK(recipe_for(generator).generator == generator);
      CHECK(dropout_tensors(generator).size() == 6);
    }
  }
  CHECK(named_recipe("HoechstGAN-mcd").name == "MCD");
  CHECK(named_recipe("compact").discriminators.size() == 1);
  CHECK_THROWS_WITH(named_recipe("MDC"), MENTIONS("pix2pix"));
}

TEST_CASE("the paper's schedule and initial weights", "[training]") {
  Recipe recipe = named_recipe("MCD", 4);
  recipe.steps = 310;
  for (const auto& [step, share] : {std::pair(0, 1.0), {209, 1}, {210, 10.0 / 11}, {309, 1.0 / 11}})
    CHECK(recipe.schedule(step).learning_rate == Approx(2e-4 * share));
  for (const auto& [step, beta] : {std::pair(79, 0.0), {80, 0.00669285}, {100, 0.5}, {105, 0.77729986}, {121, 1}})
    CHECK(recipe.schedule(step).beta == Approx(beta).epsilon(1e-5));
  const Arrays weights = recipe.initial_weights();
  const std::vector<float>& filters = weights.at("d2.2.conv.weight").values;
  CHECK(std::sqrt(dot(filters, filters) / static_cast<double>(filters.size())) == Approx(0.02).epsilon(0.02));
  for (const float gain : weights.at("disc.0.3.norm.weight").values) CHECK(gain == Approx(1).margin(0.08));
  CHECK(weights.at("d2.7.conv.bias").values[0] == 0);
}

TEST_CASE("three steps give the authors' losses and gradients", "[training]") {
  for (const TrainingReference& test : training_references()) {
    const TrainingReference::Errors errors = test.errors(*cpu_device(), SCANSTAIN_REFERENCE_FOLDER);
    std::cout << test.name() << ": losses " << errors.losses << ", gradients " << errors.gradients << '\n';
    CHECK(errors.losses < 1e-4);
    CHECK(errors.gradients < 0.01);
    CHECK(errors.zero_gradients < 1e-3);
  }
}

TEST_CASE("gradients match finite differences and the plain definition", "[training]") {
  for (const OperationCase& test : operation_cases()) {
    CAPTURE(test.name);
    for (const auto target : hwy::SupportedAndGeneratedTargets()) {
      CAPTURE(hwy::TargetName(target));
      hwy::SetSupportedTargetsForTest(target);
      CHECK(gradient_error(*cpu_device(), test) < 1e-3);
    }
    hwy::SetSupportedTargetsForTest(0);
    if (test.network.graph.multiply_adds(test.shape.height, test.shape.width) < 4e7)
      CHECK(finite_difference_error(*cpu_device(), test) < 0.01);
  }
  for (const Recipe& recipe : small_recipes()) {
    CAPTURE(recipe.name);
    const StepErrors errors = step_errors(*cpu_device(), *make_plain_training_device(), recipe);
    CHECK(errors.losses < 1e-4);
    CHECK(errors.gradients < 2e-3);
    CHECK(errors.weights < 0.02);
  }
  CHECK(update_error(*cpu_device(), *make_plain_training_device()) < 1e-4);
}

TEST_CASE("training in bfloat16 is close, and the same on any number of threads", "[bfloat16]") {
  if (!cpu::has_fast_bfloat16()) SKIP_BECAUSE("this processor has no bfloat16 instructions");
  for (const OperationCase& test : operation_cases()) {
    CAPTURE(test.name);
    const double error = gradient_error(*cpu_device(Precision::kBfloat16, 1), test);
    CHECK(error < (test.network.graph.nodes.size() > 8 ? 0.1 : 0.02));
    CHECK(error == gradient_error(*cpu_device(Precision::kBfloat16, 3), test));
  }
  CHECK(training_references().front().errors(*cpu_device(Precision::kBfloat16), SCANSTAIN_REFERENCE_FOLDER).losses <
        1e-3);
}

TEST_CASE("the losses' gradients match finite differences", "[training]") {
  constexpr int kSidePx = 25, kCount = 2 * kSidePx * kSidePx * 2;
  std::vector<float> outputs = named_noise("outputs", kCount), targets = named_noise("targets", kCount),
                     gradient(kCount);
  for (float& value : outputs) value *= 4;
  for (float& value : targets) value = std::abs(value);
  const float scale = 1;
  const formulas::TwinShift shift{3, -2};
  const auto sum = [&](const auto& formula, int count) {
    return [&, formula, count] {
      std::fill(gradient.begin(), gradient.end(), 0.F);
      double total = 0;
      for (int i = 0; i < count; ++i) total += formula(i);
      return total;
    };
  };
  const float *out = outputs.data(), *wanted = targets.data();
  check_gradient(outputs, gradient, sum(formulas::IntensityLoss{out, wanted, &scale, gradient.data(), 3}, kCount));
  check_gradient(outputs, gradient, sum(formulas::AbsoluteLoss{out, wanted, &scale, gradient.data(), 3}, kCount));
  check_gradient(outputs, gradient, sum(formulas::VerdictLoss{out, &scale, gradient.data(), 1, 3}, kCount));
  check_gradient(outputs, gradient,
                 sum(formulas::NucleusLoss{out, wanted, &scale, gradient.data(), 3, 25}, kCount / 25));
  check_gradient(outputs, gradient,
                 sum(formulas::Disagreement{out, &scale, &shift, gradient.data(), 3, kSidePx, 2}, kSidePx));
  std::vector<float> shown(kCount / 2 * 3);
  const std::vector<float> probe = named_noise("probe", shown.size());
  check_gradient(outputs, gradient, [&] {
    sum(formulas::ShowStains{wanted, out, shown.data(), Coding::kLogit, 2}, kCount / 2)();
    sum(formulas::ShownGradient{probe.data(), out, gradient.data(), Coding::kLogit, 2}, kCount / 2)();
    return dot(shown, probe);
  });
  for (int tenths = -300; tenths <= 300; tenths += 7) {
    const float x = static_cast<float>(tenths) / 10;
    CHECK(exponential(x) == Approx(std::exp(double{x})).epsilon(1e-6));
    CHECK(formulas::cross_entropy(x, 0) == Approx(std::log1p(std::exp(double{x}))).epsilon(1e-6));
  }
  CHECK(std::isnan(sigmoid(NAN)));
}

TEST_CASE("each element of the intensity and nucleus gradients is right", "[training]") {
  constexpr int kCount = 50, kNucleusChannels = 25;
  std::vector<float> outputs = named_noise("output", kCount), targets = named_noise("target", kCount), gradient(kCount);
  for (float& value : targets) value = std::abs(value);
  const auto check = [&](const auto& formula, int count) {
    const auto loss_with = [&](size_t element, float value) {
      outputs[element] = value;
      double total = 0;
      for (int i = 0; i < count; ++i) total += formula(i);
      return total;
    };
    for (size_t i = 0; i < outputs.size(); ++i) {
      const float start = outputs[i];
      const double slope = (loss_with(i, start + 2e-3F) - loss_with(i, start - 2e-3F)) / 4e-3;
      loss_with(i, start);
      if (std::abs(start - targets[i]) > 2e-3F) CHECK(slope == Approx(gradient[i]).margin(1e-4));
    }
  };
  const float scale = 1, *out = outputs.data(), *wanted = targets.data();
  check(formulas::IntensityLoss{out, wanted, &scale, gradient.data(), 1.F / kCount}, kCount);
  check(formulas::NucleusLoss{out, wanted, &scale, gradient.data(), 0.5F, kNucleusChannels}, kCount / kNucleusChannels);
}

TEST_CASE("the twins' disagreement has the right slope", "[training]") {
  constexpr int kSidePx = 32, kCount = 4 * kSidePx * kSidePx;
  const std::vector<float> outputs = named_noise("outputs", kCount), direction = named_noise("direction", kCount);
  std::vector<float> moved(kCount), gradient(kCount);
  const float scale = 1;
  const formulas::TwinShift shift{3, -2, 5};
  const formulas::Disagreement formula{moved.data(), &scale, &shift, gradient.data(), 100, kSidePx, 2};
  const auto loss_at = [&](float distance) {
    for (size_t i = 0; i < moved.size(); ++i) moved[i] = outputs[i] + distance * direction[i];
    double total = 0;
    for (int row = 0; row < kSidePx; ++row) total += formula(row);
    return total;
  };
  loss_at(0);
  const double slope = dot(gradient, direction);
  CHECK(slope == Approx((loss_at(0.01F) - loss_at(-0.01F)) / 0.02).epsilon(0.01));
}

TEST_CASE("dropout doubles half of the values, and its gradient drops the same ones", "[training]") {
  Graph graph;
  graph.outputs = {graph.add({.name = "a", .sources = {0}, .channels = 1, .kernel = 1})};
  const Arrays weights{{"a.conv.weight", {{1, 1, 1, 1}, {1}}}};
  const auto device = cpu_device();
  const Parameters parameters(*device, weights, {});
  parameters.write(weights);
  uint32_t seed = 1;
  Backpropagation passes(*device, graph, parameters, {2, 70, 70, 1},
                         {.dropped = {1}, .dropout_seed = &seed, .with_input_gradient = true});
  std::vector<float> ones(9800, 1), output = ones, gradient = ones, other = ones;
  passes.load_weights();
  passes.forward(ones.data(), output.data());
  passes.backward(ones.data(), Backpropagation::Weights::kIgnored, gradient.data());
  CHECK(gradient == output);
  CHECK(std::count(output.begin(), output.end(), 0) + std::count(output.begin(), output.end(), 2) == 9800);
  CHECK(dot(output, ones) == Approx(9800).epsilon(0.04));
  seed = 2;
  passes.forward(ones.data(), other.data());
  CHECK(dot(output, other) == Approx(9800).epsilon(0.06));
}

TEST_CASE("Adam's first step is the learning rate, and decay spares biases", "[training]") {
  const Arrays weights{{"a.conv.weight", {{1, 1, 1, 1}, {2}}}, {"a.conv.bias", {{1}, {2}}}};
  const auto device = cpu_device();
  const Parameters parameters(*device, weights, {.weight_decay = 0.5F});
  parameters.write(weights);
  *parameters.gradients({"a"}, "conv.weight") = 30;
  *parameters.gradients({"a"}, "conv.bias") = -0.01F;
  formulas::UpdateState state = parameters.next_state(0.1F, 1, 0);
  parameters.update(&state);
  CHECK(*parameters.weights({"a"}, "conv.weight") == Approx(2 * 0.95 - 0.1));
  CHECK(*parameters.weights({"a"}, "conv.bias") == Approx(2.1));
}

TEST_CASE("orthogonalising evens out rows of very different lengths", "[training]") {
  constexpr size_t kRows = 19, kColumns = 75;
  std::vector<float> matrix = named_noise("matrix", kRows * kColumns), scratch(matrix.size() + 2 * kRows * kRows);
  for (size_t i = 0; i < matrix.size(); ++i) matrix[i] *= i < kColumns ? 20 : 1;
  std::vector<float> unit = matrix;
  for (float& value : unit) value /= static_cast<float>(std::sqrt(dot(matrix, matrix)));
  const std::span result(orthogonalise(*cpu_device(), unit.data(), kRows, kColumns, scratch.data()), matrix.size());
  const auto row = [&](size_t index) { return result.subspan(index * kColumns, kColumns); };
  for (size_t a = 0; a < kRows; ++a)
    for (size_t b = 0; b < kRows; ++b) CHECK(dot(row(a), row(b)) == Approx(a == b ? 1 : 0).margin(0.55));
  CHECK(dot(result, matrix) > 0);
}

TEST_CASE("a generator whose CD3 is replaced by its own is unchanged", "[training]") {
  const Network network = with_formula_weights(hoechstgan_generator(Layout::kMutual, Norm::kBatch, 1));
  const std::vector<float> nuclear = named_noise("hoechst", size_t{256} * 256);
  const std::vector<double> expected = run_plainly(network, {1, 256, 256, 1}, nuclear);
  std::vector<float> both(expected.size());
  for (size_t i = 0; i < nuclear.size(); ++i) both[2 * i] = nuclear[i];
  const auto error = [&] {
    const std::vector<double> found = run_plainly(with_replaceable_cd3(network), {1, 256, 256, 2}, both);
    return relative_l2_error(std::vector<float>(found.begin(), found.end()),
                             std::vector<float>(expected.begin(), expected.end()));
  };
  CHECK(error() > 0.01);
  for (size_t i = 0; i < nuclear.size(); ++i) both[2 * i + 1] = static_cast<float>(expected[2 * i]);
  CHECK(error() < 1e-5);
}

}  // namespace scanstain::testing
