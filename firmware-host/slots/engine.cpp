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
        cores, {-1, 1}, [&](const Rect&) { return window.pixels; }, [](const Rect&, std::span<const float>) {}, pool,
        silent);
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

uint64_t Engine::memory_need_bytes(const Model& model) const {
  const Backend& backend = networks.stain.backend();
  // The weights are kept, copied while they are packed, and packed twice: for slides and for previews. A preview's
  // window, unless it is blended, has up to 2.25 times the area. A session has buffers besides its arena.
  constexpr uint64_t kArenasASession = 2;
  const uint64_t bytes_a_weight = backend.precision() == Precision::kFloat32 ? 24 : 16;
  const Graph& graph = model.network.graph;
  const WindowGrid grid = window_grid(graph);
  std::vector<size_t> tensor_bytes;
  for (const Shape& shape :
       graph.shapes(chosen_batch(options.batch, grid, backend.is_gpu()), grid.side_px(), grid.side_px()))
    tensor_bytes.push_back(shape.elements() * sizeof(float));
  return bytes_a_weight * count_parameters(graph) +
         (options.threads + (grid.blended ? 1 : 3)) * kArenasASession * lay_out_arena(graph, tensor_bytes).total_bytes;
}

}  // namespace scanstain
