#pragma once

#include <functional>

#include "common/image.h"
#include "common/progress.h"
#include "firmware-host/backend_choice.h"
#include "firmware-host/slide_grid.h"
#include "model/model.h"

namespace scanstain {

/// `given` is EngineOptions' batch.
int chosen_batch(int given, const WindowGrid& grid, bool is_gpu);

/// A model on a back end that has passed the model's known-answer test, with a session for each worker.
class NetworkRunner {
 public:
  /// Takes the first of `backends` that passes, and notes those that fail. Throws if all do. With `only_view`, the
  /// windows are shaped to cover that much and no more; otherwise they are the model's own.
  NetworkRunner(Model model, std::vector<std::unique_ptr<Backend>> backends, int batch, Progress& progress,
                const std::optional<SlideGrid>& only_view = {});
  NetworkRunner(Model model, const EngineOptions& options, Progress& progress,
                const std::optional<SlideGrid>& only_view = {})
      : NetworkRunner(std::move(model), candidate_backends(options), options.batch, progress, only_view) {}

  /// Without its weights, which the plan now holds.
  const Model& model() const { return model_; }
  const Backend& backend() const { return *backend_; }
  Precision precision() const { return plan_->precision(); }
  const WindowGrid& grid() const { return grid_; }
  int batch() const { return batch_; }
  /// A window's core, at the origin.
  const Rect& core() const { return core_; }

  using Reader = std::function<std::vector<float>(const Rect& window)>;
  using Consumer = std::function<void(const Rect& core, std::span<const float> window_output)>;
  /// Runs the window around each core. `read` gives raw intensities, with a pixel's channels side by side.
  /// Both callbacks are called from the workers.
  void run(const std::vector<Rect>& cores, const IntensityRange& range, const Reader& read, const Consumer& consume,
           ThreadPool& pool, Progress& progress);

 private:
  void plan_and_test(int batch);

  Model model_;
  WindowGrid grid_;
  Rect core_;
  int batch_ = 1;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Plan> plan_;
  std::vector<std::unique_ptr<Session>> sessions_;
};

}  // namespace scanstain
