#include "model/train/trainer.h"

#include <numeric>

#include "common/error.h"
#include "model/train/backpropagation.h"
#include "model/train/optimiser.h"
#include "model/train/twins.h"

namespace scanstain {
namespace {

Network initial_network(const Graph& graph, uint32_t seed) {
  Network network{graph, required_arrays(graph)};
  for (auto& [name, array] : network.weights)
    array.values.assign(array.expected_size(), name.ends_with("norm.weight") || name.ends_with("var") ? 1 : 0);
  for (const Node& node : graph.nodes) {
    Random random(seed, fnv1a(node.name));
    const int taps = node.transposed ? 4 : node.kernel * node.kernel;
    const float bound = 1 / std::sqrt(static_cast<float>(taps * graph.channels(node.sources)));
    for (float& weight : network.values(node, "conv.weight")) weight = random.uniform(-bound, bound);
  }
  return network;
}

float learning_rate(const TrainingSettings& settings, int step) {
  constexpr float kWarmUpShare = 0.02F;
  const float done = (static_cast<float>(step) + 0.5F) / static_cast<float>(settings.steps);
  return settings.learning_rate * std::min(1.F, done / kWarmUpShare) * (1 + std::cos(kPi * done)) / 2;
}

}  // namespace

Network train_network(const Graph& graph, const Sampler& sampler, Loss loss, const TrainingSettings& settings,
                      Progress& progress) {
  Network network = initial_network(graph, settings.seed);
  for (float& bias : network.values(graph.nodes.back(), "conv.bias")) bias = settings.output_bias;
  const Shape in{settings.batch, settings.crop_px, settings.crop_px, graph.input_channels};
  const Shape out = graph.output_shape(in);
  cpu::Workers workers(settings.threads);
  Backpropagation passes(network, in, workers);
  Optimiser optimiser({.weight_decay = settings.weight_decay, .muon = settings.muon});
  std::vector<float> targets(out.elements()), gradient(out.elements());
  std::vector<double> losses(settings.batch);
  const auto part = [](auto whole, const Shape& shape, int image, int images = 1) {
    return whole.subspan(image * shape.image_elements(), images * shape.image_elements());
  };
  const int pairs = settings.agreement > 0 ? settings.batch / 2 : 0;
  std::vector<TwinShift> shifts(pairs);
  const int report_steps = std::max(1, settings.steps / 20);
  double reported_loss = 0;
  progress.begin("training", settings.steps);
  for (int step = 0; step < settings.steps; ++step) {
    workers.pool.run(settings.batch, [&](int image, int) {
      Random random(settings.seed, step * settings.batch + image);
      if (image >= 2 * pairs)
        sampler(random, settings.crop_px, part(passes.input(), in, image), part(std::span(targets), out, image));
      else if (image % 2 == 0)
        shifts[image / 2] = draw_twins(sampler, random, settings.crop_px, part(passes.input(), in, image, 2),
                                       part(std::span(targets), out, image, 2));
    });
    // Small batches differ widely, so the stored statistics average the last few percent of the run.
    const float momentum = std::max(1 / static_cast<float>(step + 1), 50 / static_cast<float>(settings.steps + 100));
    const std::span<const float> output = passes.forward(momentum);
    workers.pool.run(settings.batch, [&](int image, int) {
      losses[image] =
          loss(part(output, out, image), part(std::span(targets), out, image), part(std::span(gradient), out, image));
    });
    workers.pool.run(pairs, [&](int pair, int) {
      losses[2 * pair] += add_disagreement(part(output, out, 2 * pair, 2), settings.crop_px, shifts[pair],
                                           settings.agreement, part(std::span(gradient), out, 2 * pair, 2));
    });
    const double mean_loss = std::accumulate(losses.begin(), losses.end(), 0.0) / settings.batch;
    if (!std::isfinite(mean_loss)) throw Error("training diverged at step ", step + 1, "; lower --learning-rate");
    optimiser.step(network.weights, passes.backward(gradient), learning_rate(settings, step));
    progress.advance(1);
    reported_loss += mean_loss / report_steps;
    if ((step + 1) % report_steps != 0) continue;
    progress.note(text("step ", step + 1, " of ", settings.steps, ": loss ", reported_loss));
    reported_loss = 0;
  }
  return network;
}

}  // namespace scanstain
