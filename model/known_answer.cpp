#include "model/known_answer.h"

#include "common/image.h"

namespace scanstain {
namespace {

// The pattern is part of the model file's format: changing it would fail every stored model.
constexpr int kPeriodPx = 64, kSpotPx = 8;
const InputScaling kScaling = InputScaling::from_range(100, 1000);

float pattern(int x, int y) {
  constexpr float kProfile[kSpotPx] = {0, 0.25F, 0.75F, 1, 1, 0.75F, 0.25F, 0};
  x &= kPeriodPx - 1;
  y &= kPeriodPx - 1;
  const float spot = 500 + 700 * hashed_noise(fnv1a("spot"), y / kSpotPx * kPeriodPx + x / kSpotPx);
  return 110 + spot * kProfile[x % kSpotPx] * kProfile[y % kSpotPx] +
         20 * hashed_noise(fnv1a("grain"), y * kPeriodPx + x);
}

/// The smallest window that gives the stored answer.
WindowGrid answer_grid(const Graph& graph) {
  WindowGrid grid = window_grid(graph);
  if (grid.blended) return {grid.side_px(), 0, false};
  grid.step_px = std::max(kPeriodPx, graph.alignment_px());
  return grid;
}

/// Runs the pattern, and returns each image's output without its halo.
std::vector<std::vector<float>> run_pattern(const Graph& graph, Session& session, int width_px, int height_px,
                                            int halo_px) {
  const std::span<float> input = session.input();
  const size_t batch = input.size() / width_px / height_px / graph.input_channels;
  float* next = input.data();
  for (size_t image = 0; image < batch; ++image)
    for_each_pixel({-halo_px, -halo_px, width_px, height_px}, [&](int x, int y) {
      for (int channel = 0; channel < graph.input_channels; ++channel) *next++ = pattern(x + channel, y);
    });
  const std::span<const float> output = session.run(kScaling);
  const int stride = graph.output_stride_px();
  const size_t width = width_px / stride, height = height_px / stride, halo = halo_px / stride;
  const size_t channels = graph.channels(graph.outputs);
  std::vector<std::vector<float>> cores(batch);
  for (size_t image = 0; image < batch; ++image) {
    for (size_t y = halo; y < height - halo; ++y) {
      const auto row = output.subspan(((image * height + y) * width + halo) * channels, (width - 2 * halo) * channels);
      cores[image].insert(cores[image].end(), row.begin(), row.end());
    }
  }
  return cores;
}

}  // namespace

std::vector<int> known_answer_dimensions(const Graph& graph) {
  const int side = answer_grid(graph).step_px / graph.output_stride_px();
  return {side, side, graph.channels(graph.outputs)};
}

Array compute_known_answer(const Network& network, const Backend& backend) {
  const WindowGrid grid = answer_grid(network.graph);
  const auto plan = backend.plan(network, {1, grid.side_px(), grid.side_px(), network.graph.input_channels});
  return {known_answer_dimensions(network.graph),
          run_pattern(network.graph, *plan->open_session(1), grid.side_px(), grid.side_px(), grid.margin_px).front()};
}

double known_answer_error(const Model& model, Session& session, int width_px, int height_px) {
  const Graph& graph = model.network.graph;
  const int halo_px = window_grid(graph).halo_px();
  const Rect compared = Rect{0, 0, width_px - 2 * halo_px, height_px - 2 * halo_px}.tiles(graph.output_stride_px());
  const size_t period = model.known_answer.dimensions[0], channels = model.known_answer.dimensions[2];
  std::vector<float> expected;
  expected.reserve(channels * compared.area());
  for_each_pixel(compared, [&](int x, int y) {
    const float* pixel = &model.known_answer.values[(y % period * period + x % period) * channels];
    expected.insert(expected.end(), pixel, pixel + channels);
  });
  double worst = 0;
  for (const std::vector<float>& core : run_pattern(graph, session, width_px, height_px, halo_px))
    worst = std::max(worst, relative_l2_error(core, expected));
  return worst;
}

}  // namespace scanstain
