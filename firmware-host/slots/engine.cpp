#include "firmware-host/slots/engine.h"

#include "common/clock.h"
#include "model/arena.h"

namespace scanstain {
namespace {

double seconds_a_mm2(NetworkRunner& runner, ThreadPool& pool) {
  constexpr double kShortestTrialS = 0.3;
  const std::vector<Rect> cores(static_cast<size_t>(pool.workers()) * runner.batch(), runner.core());
  ImageF window(runner.core().grown(runner.grid().margin_px));
  window.pixels = named_noise("speed", window.pixels.size());
  Progress silent;
  const auto round = [&] {
    runner.run(
        cores, {-1, 1}, [&](const Rect&) { return window; }, [](const Rect&, std::span<const float>) {}, pool, silent);
  };
  round();  // opens the sessions
  const Clock::time_point start = Clock::now();
  size_t pixels = 0;
  for (; seconds_since(start) < kShortestTrialS; pixels += cores.size() * runner.core().area()) round();
  return seconds_since(start) / (static_cast<double>(pixels) * std::pow(runner.model().pixel_size_um / 1000, 2));
}

Json describe_runner(const NetworkRunner& runner) {
  Json card = Json::array();
  for (const auto& [heading, body] : runner.model().card) card.push_back(Json::array({heading, body}));
  return {{"name", runner.model().name},
          {"sha256", runner.model().sha256},
          {"backend", runner.backend().name()},
          {"precision", precision_name(runner.precision())},
          {"card", card}};
}

}  // namespace

Engine::Engine(Model stain_model, Model nucleus_model, EngineOptions engine_options, Progress& log)
    : stain(std::move(stain_model)),
      nuclei(std::move(nucleus_model)),
      options(std::move(engine_options)),
      networks(stain, nuclei, options, log) {}

Json Engine::describe() const {
  return {{"stain", describe_runner(networks.stain)}, {"nuclei", describe_runner(networks.nuclei)}};
}

double Engine::measure_mm2_per_s() {
  ThreadPool pool(options.threads);
  return 1 / (seconds_a_mm2(networks.stain, pool) + seconds_a_mm2(networks.nuclei, pool));
}

uint64_t memory_need_bytes(const Model& model, const EngineOptions& options) {
  // The weights are kept once, and packed, partly for Winograd, for the slide and for previews. A preview's window has
  // up to 2.25 times the area, and a session has buffers besides its arena.
  constexpr uint64_t kCopiesOfWeights = 6, kPreviewSessions = 3, kArenasASession = 2;
  const Graph& graph = model.network.graph;
  const WindowGrid grid = window_grid(graph);
  std::vector<size_t> tensor_bytes;
  for (const Shape& shape :
       graph.shapes(chosen_batch(options.batch, grid, options.backend != "cpu"), grid.side_px(), grid.side_px()))
    tensor_bytes.push_back(shape.elements() * sizeof(float));
  return kCopiesOfWeights * count_parameters(graph) * sizeof(float) +
         (options.threads + kPreviewSessions) * kArenasASession * lay_out_arena(graph, tensor_bytes).total_bytes;
}

}  // namespace scanstain
