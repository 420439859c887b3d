#pragma once

#include "firmware-host/service/live_view.h"
#include "firmware-host/slots/engine.h"

namespace scanstain {

/// Analyses one frame by itself. The slide's own windows are larger than a frame, and wait for its neighbours; this
/// gives subscribers its middle at once. For one thread.
class Previewer {
 public:
  /// What it remembers of a slide.
  struct Memory {
    std::unique_ptr<Survey> survey;
    Levels levels;
    int frames = 0, frames_at_fit = 0;
    Rect largest_view;
  };

  Previewer(std::shared_ptr<const Engine> engine, Path scratch_folder)
      : engine_(std::move(engine)), scratch_folder_(std::move(scratch_folder)) {}
  const std::shared_ptr<const Engine>& engine() const { return engine_; }

  void show(const Spool& spool, const wire::SpooledFrame& frame, LiveView& view, Memory& memory, Progress& progress);

 private:
  int context_px(double pixel_size_um) const;
  Networks& networks_for(const SlideGrid& view);

  const std::shared_ptr<const Engine> engine_;
  const Path scratch_folder_;
  ThreadPool pool_{1};
  std::optional<Networks> networks_;
  SlideGrid planned_view_{};
};

}  // namespace scanstain
