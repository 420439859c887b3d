#include "firmware-host/network_runner.h"

#include "common/error.h"
#include "model/known_answer.h"

namespace scanstain {

namespace {

Rect choose_core(const Model& model, const WindowGrid& grid, const std::optional<SlideGrid>& only_view) {
  if (!only_view || grid.blended) return {0, 0, grid.step_px, grid.step_px};
  const Rect view = only_view->bounds_at(model.pixel_size_um);
  const auto side = [&](int length) {
    return round_up(ceil_div(length, ceil_div(length, 3 * grid.step_px / 2)), model.network.graph.alignment_px());
  };
  return {0, 0, side(view.width), side(view.height)};
}

}  // namespace

int chosen_batch(int given, const WindowGrid& grid, bool is_gpu) {
  // A large network's deep layers are bound by reading their weights, which a batch does once.
  return given > 0 ? given : grid.blended ? 8 : is_gpu ? 2 : 1;
}

NetworkRunner::NetworkRunner(Model model, std::vector<std::unique_ptr<Backend>> backends, int batch, Progress& progress,
                             const std::optional<SlideGrid>& only_view)
    : model_(std::move(model)), grid_(window_grid(model_.network.graph)), core_(choose_core(model_, grid_, only_view)) {
  for (size_t i = 0; i < backends.size(); ++i) {
    sessions_.clear();
    plan_.reset();
    backend_ = std::move(backends[i]);
    try {
      plan_and_test(batch);
      break;
    } catch (const std::exception& error) {
      const std::string failure = text("the ", backend_->name(), " back end (", precision_name(backend_->precision()),
                                       ") cannot run the model '", model_.name, "': ", error.what());
      if (i + 1 == backends.size()) throw Error(failure);
      progress.note(text("Warning: ", failure, ". Trying the next back end."));
    }
  }
  model_.network.weights.clear();
}

void NetworkRunner::plan_and_test(int batch) {
  batch_ = chosen_batch(batch, grid_, backend_->is_gpu());
  const Rect window = core_.grown(grid_.margin_px);
  plan_ = backend_->plan(model_.network, {batch_, window.height, window.width, model_.network.graph.input_channels},
                         grid_.halo_px());
  sessions_.push_back(plan_->open_session(1));
  const double error = known_answer_error(model_, *sessions_.front(), window.width, window.height);
  if (!(error <= allowed_error(precision())))
    throw Error("it failed the known-answer test, with an error of ", error, " where ", allowed_error(precision()),
                " is allowed");
}

void NetworkRunner::run(const std::vector<Rect>& cores, const IntensityRange& range, const Reader& read,
                        const Consumer& consume, ThreadPool& pool, Progress& progress) {
  sessions_.resize(std::max<size_t>(sessions_.size(), pool.workers()));
  const int total = static_cast<int>(cores.size());
  pool.run(ceil_div(total, batch_), [&](int task, int worker) {
    if (!sessions_[worker]) sessions_[worker] = plan_->open_session(1);
    Session& session = *sessions_[worker];
    const int first = task * batch_, count = std::min(batch_, total - first);
    auto next = session.input().begin();
    for (int i = 0; i < count; ++i) {
      const std::vector<float> window = read(cores[first + i].grown(grid_.margin_px));
      next = std::copy(window.begin(), window.end(), next);
    }
    std::fill(next, session.input().end(), 0.F);
    const std::span<const float> output = session.run(InputScaling::from_range(range.low, range.high));
    const size_t window_floats = output.size() / batch_;
    for (int i = 0; i < count; ++i) consume(cores[first + i], output.subspan(i * window_floats, window_floats));
    progress.advance(count);
  });
}

}  // namespace scanstain
