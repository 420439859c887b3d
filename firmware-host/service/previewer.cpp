#include "firmware-host/service/previewer.h"

namespace scanstain {

int Previewer::context_px(double pixel_size_um) const {
  constexpr int kMostBinning = 4;
  const auto context_um = [](const Model& model) {
    return window_grid(model.network.graph).margin_px * model.pixel_size_um;
  };
  return round_up(ceil_int(std::max(context_um(engine_->stain), context_um(engine_->nuclei)) / pixel_size_um),
                  kMostBinning);
}

Networks& Previewer::networks_for(const SlideGrid& view) {
  if (!networks_ || view.bounds != planned_view_.bounds || view.pixel_size_um != planned_view_.pixel_size_um) {
    Progress silent;
    EngineOptions options = engine_->options;
    if (!window_grid(engine_->stain.network.graph).blended) options.batch = 1;
    networks_.emplace(engine_->stain, engine_->nuclei, options, silent, view);
    planned_view_ = view;
  }
  return *networks_;
}

void Previewer::show(const Spool& spool, const wire::SpooledFrame& frame, LiveView& view, Memory& memory,
                     Progress& progress) {
  const LiveView::Setting setting = view.setting();
  const double pixel_um = setting.placement.pixel_size_um;
  // Where the slide's own windows will follow, the rim is left to them, since they have its context.
  const int rim_px = setting.has_areas ? context_px(pixel_um) : 0;
  const Rect shown = setting.placement.place(frame.field()).rect.grown(-rim_px);
  if (shown.empty()) return;
  const SlideGrid grid{{0, 0, shown.width, shown.height}, pixel_um};
  memory.largest_view = memory.largest_view.joined(grid.bounds);
  Networks& networks = networks_for({memory.largest_view, pixel_um});

  Image16 pixels = setting.placement.read(spool, frame);
  pixels.rect = grid.bounds.grown(rim_px);
  WorkingImage working(grid, networks.finest_pixel_um(), scratch_folder_);
  working.add_whole(pixels);
  if (!setting.prescan) {
    if (!memory.survey) memory.survey = std::make_unique<Survey>();
    memory.survey->add(working.survey());
    if (10 * ++memory.frames > 11 * memory.frames_at_fit || !memory.levels.has_signal) {
      memory.levels = rounded_levels(fit_statistics(*memory.survey));
      memory.frames_at_fit = memory.frames;
    }
  }
  SlideAnalysis analysis(NormalisedImage(working, {setting.prescan.value_or(memory.levels)}), networks,
                         scratch_folder_);
  analysis.advance(pool_, progress);
  for (int tile = 0; tile < analysis.nuclei.tile_count(); ++tile)
    view.show(analysis, tile, {setting.layout, shown.x, shown.y, false, frame.field().index()});
}

}  // namespace scanstain
