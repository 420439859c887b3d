#include "tests/support/training_cases.h"

#include "common/json.h"
#include "model/architectures.h"
#include "model/star_convex.h"
#include "tests/support/plain_network.h"
#include "tests/support/plain_training.h"

namespace scanstain::testing {
namespace {

/// Unlike std::max, it keeps NaN.
void keep_worst(double& worst, double error) { worst = error <= worst || std::isnan(worst) ? worst : error; }

/// The paper's mutual generator with two levels, and channels that do not fill their chunks.
Graph small_mutual_generator(Norm norm) {
  Graph graph;
  const bool bias = norm == Norm::kInstance;
  const auto down = [&](const char* name, int source, int channels, bool is_first) {
    return graph.add({name, {source}, is_first ? 1 : 0.2F, channels, 4, 2, false, bias, is_first ? Norm::kNone : norm});
  };
  const auto up = [&](const char* name, const std::vector<int>& sources, int channels) {
    const bool is_last = channels == 1;
    return graph.add({name, sources, 0, channels, 4, 2, true, bias || is_last, is_last ? Norm::kNone : norm, is_last});
  };
  const int first = down("e1.0", 0, 6, true), deep = down("e1.1", first, 12, false);
  const int cd3 = up("d1.7", {up("d1.1", {deep}, 10), first}, 1);
  const int again = down("e2.0", cd3, 6, true), deep_again = down("e2.1", again, 12, false);
  graph.outputs = {cd3, up("d2.7", {up("d2.1", {deep, deep_again}, 20), first, again}, 1)};
  return graph;
}

/// Rounding moves some values across a ReLU's kink, and in a deep network that alone changes a gradient by a tenth.
/// With gentler kinks a bound can be tight. The shallow cases keep the real ones.
void soften_kinks(Graph& graph) {
  for (Node& node : graph.nodes) node.input_slope = 0.9F + node.input_slope / 10;
}

Arrays formula_weights(const Recipe& recipe) {
  Arrays weights = with_formula_weights(recipe.generator).weights;
  for (const Discriminator& discriminator : recipe.discriminators)
    weights.merge(with_formula_weights(discriminator.graph).weights);
  return weights;
}

std::vector<float> change(const Arrays& before, const Arrays& after) {
  std::vector<float> values;
  for (const auto& [name, array] : before)
    for (size_t i = 0; i < array.values.size(); ++i) values.push_back(after.at(name).values[i] - array.values[i]);
  return values;
}

}  // namespace

Passes run_passes(TrainingDevice& device, const Network& network, const Shape& shape, std::span<const float> input,
                  std::span<const float> output_gradient) {
  const Parameters parameters(device, network.weights, {});
  parameters.write(network.weights);
  const DeviceArray<float> momentum(device, 1), inputs(device, input.size()), input_gradient(device, input.size());
  const DeviceArray<float> outputs(device, output_gradient.size()), gradients(device, output_gradient.size());
  inputs.write(input);
  gradients.write(output_gradient);
  Backpropagation passes(device, network.graph, parameters, shape,
                         {.norm_momentum = momentum.data(), .with_input_gradient = true});
  device.record([&] {
    passes.load_weights();
    passes.forward(inputs.data(), outputs.data());
    passes.backward(gradients.data(), Backpropagation::Weights::kSet, input_gradient.data());
  })();
  return {outputs.read(), input_gradient.read(), parameters.read_gradients()};
}

double finite_difference_error(TrainingDevice& device, const OperationCase& test) {
  const Network network = with_formula_weights(test.network.graph);
  const std::vector<float> input = named_noise("input", test.shape.elements());
  const std::vector<double> expected = run_plainly(network, test.shape, input, true);
  const std::vector<float> probe = named_noise("probe", expected.size());
  Passes passes = run_passes(device, network, test.shape, input, probe);
  if (!(relative_l2_error(passes.output, std::vector<float>(expected.begin(), expected.end())) < 1e-4))
    throw Error("the forward pass is wrong");
  double worst = 0;
  passes.weight_gradients["input"].values = passes.input_gradient;
  int index = 0;
  for (const auto& [name, gradient] : passes.weight_gradients) {
    if (network.graph.nodes.size() > 8 && index++ % 5 != 0) continue;
    Network moved = network;
    std::vector<float> moved_input = input;
    std::vector<float>& values = name == "input" ? moved_input : moved.weights[name].values;
    const std::vector<float> direction = named_noise("direction", values.size());
    std::vector<double> step(values.begin(), values.end());
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] += 1e-6F * direction[i];
      step[i] = values[i] - step[i];  // the step that float32 really took
    }
    const double change = dot(run_plainly(moved, test.shape, moved_input, true), probe) - dot(expected, probe);
    const double length = std::sqrt(dot(gradient.values, gradient.values));
    keep_worst(worst, std::abs(dot(gradient.values, step) - change) / (1e-6 * (length + 0.01)));
  }
  return worst;
}

double gradient_error(TrainingDevice& device, OperationCase test) {
  if (test.network.graph.nodes.size() > 8) soften_kinks(test.network.graph);
  std::vector<float> probe = named_noise("probe", test.network.graph.output_shape(test.shape).elements());
  if (test.exact) make_small_whole(probe, "probe");
  const Passes found = run_passes(device, test.network, test.shape, test.input(), probe);
  const Passes expected = run_passes(*make_plain_training_device(), test.network, test.shape, test.input(), probe);
  double worst = relative_l2_error(found.output, expected.output);
  // This one is summed twice over, which can take it past FP16's whole numbers.
  if (const double error = relative_l2_error(found.input_gradient, expected.input_gradient);
      !test.exact || error > 1e-3)
    keep_worst(worst, error);
  for (const auto& [name, gradient] : expected.weight_gradients)
    keep_worst(worst, relative_l2_error(found.weight_gradients.at(name).values, gradient.values));
  return worst;
}

std::vector<Recipe> small_recipes() {
  std::vector<Recipe> recipes{named_recipe("MC", 4, Norm::kBatch), named_recipe("MCD", 4, Norm::kInstance),
                              named_recipe("compact", 12), nucleus_recipe()};
  recipes[0].generator = small_mutual_generator(Norm::kBatch);
  recipes[1].generator = small_mutual_generator(Norm::kInstance);
  recipes[2].discriminators = {{patchgan(3, Norm::kBatch, 4), 0}};
  recipes[2].adversarial_weight = 0.1F;
  for (Recipe& recipe : recipes) {
    soften_kinks(recipe.generator);
    for (Discriminator& discriminator : recipe.discriminators) soften_kinks(discriminator.graph);
    recipe.batch = 2;
    recipe.crop_px = recipe.discriminators.empty() ? 16 : recipe.agreement > 0 ? 48 : 72;
    recipe.learning_rate = 2e-4F;
  }
  return recipes;
}

Batch small_batch(const TrainingStep& step, int index) {
  Batch batch = step.empty_batch();
  batch.inputs = named_noise(text("small.", index), batch.inputs.size());
  for (size_t i = 0; i < batch.targets.size(); ++i)
    batch.targets[i] = batch.inputs[i / 2 % batch.inputs.size()] > (i % 2 == 0 ? 0 : 0.5F) ? 1 : 0;
  if (step.output_shape().channels == kNucleusMapChannels)
    for (size_t i = 0; i < batch.targets.size(); ++i)
      if (i % kNucleusMapChannels != 0) batch.targets[i] = 40 * batch.targets[i] - 20;
  std::fill(batch.shifts.begin(), batch.shifts.end(), formulas::TwinShift{3 - 2 * index, index - 2, 5 + index});
  return batch;
}

StepErrors step_errors(TrainingDevice& device, TrainingDevice& expected, const Recipe& recipe) {
  const Arrays weights = formula_weights(recipe);
  TrainingStep step(device, recipe), wanted_step(expected, recipe);
  step.write(weights);
  wanted_step.write(weights);
  const float scale = step.counters.loss_scale = std::min(step.counters.loss_scale, 256.F);
  StepErrors errors;
  for (int index = 0; index < 3; ++index) {
    const Schedule schedule{recipe.learning_rate, 0.3F * static_cast<float>(index + 1), 0.01F,
                            static_cast<uint32_t>(index)};
    const Losses found = step.run(small_batch(step, index), schedule),
                 wanted = wanted_step.run(small_batch(step, index), schedule);
    for (const auto loss : {&Losses::discriminator, &Losses::adversarial, &Losses::reconstruction})
      keep_worst(errors.losses, relative_l2_error({&(found.*loss), 1}, {&(wanted.*loss), 1}));
    if (index > 0) continue;
    Arrays gradients = step.read_gradients();
    const Arrays wanted_gradients = wanted_step.read_gradients();
    double mean_length = 0;
    for (const auto& [name, array] : wanted_gradients)
      mean_length += std::sqrt(dot(array.values, array.values)) / static_cast<double>(gradients.size());
    for (const auto& [name, array] : wanted_gradients) {
      std::vector<float>& gap = gradients.at(name).values;
      for (size_t i = 0; i < gap.size(); ++i) gap[i] = gap[i] / scale - array.values[i];
      keep_worst(errors.gradients,
                 std::sqrt(dot(gap, gap)) / std::max(0.01 * mean_length, std::sqrt(dot(array.values, array.values))));
    }
  }
  errors.weights = relative_l2_error(change(weights, step.read(false)), change(weights, wanted_step.read(false)));
  return errors;
}

double update_error(TrainingDevice& device, TrainingDevice& expected) {
  const Network network = with_formula_weights(compact_stain_unet(12));
  const auto updated = [&](TrainingDevice& on, bool overflows) {
    const Parameters parameters(on, network.weights, {.weight_decay = 0.05F, .muon = true});
    const DeviceArray<formulas::UpdateState> state(on, 1);
    parameters.write(network.weights);
    const auto update = on.record([&] { parameters.update(state.data()); });
    for (const int round : {0, 1, 2}) {
      if (round == 1 && !overflows) continue;
      for (const Node& node : network.graph.nodes) {
        std::vector<float> gradient = named_noise(text(node.name, round), network.values(node, "conv.weight").size());
        if (round == 1 && node.name == "head") gradient.back() = INFINITY;
        on.copy(parameters.gradients(node, "conv.weight"), gradient.data(), gradient.size() * sizeof(float));
      }
      const formulas::UpdateState next = parameters.next_state(0.01F, 4, round / 2);
      state.write({&next, 1});
      update();
    }
    return change(network.weights, parameters.read(false));
  };
  return relative_l2_error(updated(device, true), updated(expected, false));
}

TrainingReference::Errors TrainingReference::errors(TrainingDevice& device, const Path& folder, int steps) const {
  const Json expected = parse_json(read_small_file(folder / ("train-" + name() + ".json"), 1 << 20));
  Recipe chosen = named_recipe(recipe, 8, norm == "batch" ? Norm::kBatch : Norm::kInstance);
  chosen.batch = 4;
  chosen.dropout = false;
  TrainingStep step(device, chosen);
  step.write(formula_weights(chosen));
  const float scale = step.counters.loss_scale = std::min(step.counters.loss_scale, 256.F);

  Errors errors;
  Batch batch = step.empty_batch();
  for (int index = 0; index < steps; ++index) {
    batch.inputs = named_noise(text("hoechst.", index), batch.inputs.size());
    const std::vector<float> planes = named_noise(text("stains.", index), batch.targets.size());
    const size_t pixels = step.input_shape().image_elements();
    for (size_t i = 0; i < planes.size(); ++i)
      batch.targets[2 * (i / pixels / 2 * pixels + i % pixels) + i / pixels % 2] = (planes[i] + 1) / 2;
    const Json& wanted = expected.at("steps").at(index);
    const Losses losses = step.run(batch, paper_schedule(wanted.at("epoch"), chosen.learning_rate));
    for (const auto& [key, loss] : {std::pair("discriminator", losses.discriminator),
                                    {"generator_gan", losses.adversarial},
                                    {"generator_l1", losses.reconstruction}})
      keep_worst(errors.losses, std::abs(loss / wanted.at(key).get<double>() - 1));
    if (index > 0) continue;
    const Arrays gradients = step.read_gradients();
    if (gradients.size() != expected.at("first_step_gradients").size()) throw Error("the reference has other arrays");
    for (const auto& [array_name, gradient] : gradients) {
      const Json& figures = expected.at("first_step_gradients").at(array_name);
      const double length = std::sqrt(dot(gradient.values, gradient.values)) / scale, true_length = figures.at("norm");
      const double probe = dot(gradient.values, named_noise("probe", gradient.values.size())) / scale;
      if (true_length < 1e-9) {
        keep_worst(errors.zero_gradients, length);
        continue;
      }
      keep_worst(errors.gradients, std::abs(length - true_length) / true_length);
      keep_worst(errors.gradients, std::abs(probe - figures.at("probe").get<double>()) / true_length);
    }
  }
  return errors;
}

std::vector<TrainingReference> training_references() {
  return {{"mcd", "batch"}, {"mcd", "instance"}, {"mc", "batch"}, {"d", "batch"}};
}

}  // namespace scanstain::testing
