#include "firmware-host/normalised_image.h"

namespace scanstain {

Normalisation own_normalisation(const WorkingImage& image) {
  constexpr int kSidePx = ScratchPlane::kTilePx;
  const Levels levels = rounded_levels(fit_statistics(image.survey()));
  if (!levels.has_signal) return {};
  const TissueGate gate = image.gate(levels);
  const double pixel_um = image.pixel_size_um();
  const IntensityRange range = levels.range(RangeRule::kFromBackground);
  const Rect bounds = image.slide().bounds_at(pixel_um);
  std::pair first(bounds.bottom(), 0);  // y, then x
  for (int index = 0; index < bounds.tile_count(kSidePx); ++index) {
    const Rect tile = bounds.tile(index, kSidePx);
    if (tile.y > first.first) break;
    if (!gate.passes(tile, pixel_um)) continue;
    const ImageF pixels = image.sample(tile, pixel_um, levels.background);
    for_each_pixel(tile, [&](int x, int y) {
      if (std::pair(y, x) < first && range.normalise(pixels.at(x, y)) >= 0.5 && gate.passes({x, y, 1, 1}, pixel_um))
        first = {y, x};
    });
  }
  return {levels, first.second, first.first};
}

CoreGrid NormalisedImage::core_grid(const NetworkRunner& runner) const {
  const Graph& graph = runner.model().network.graph;
  const int period = runner.grid().blended ? runner.grid().step_px : graph.alignment_px();
  const int stride = graph.output_stride_px();
  const double scale = image.pixel_size_um() / runner.model().pixel_size_um;
  const double x = normalisation.anchor_x * scale, y = normalisation.anchor_y * scale;
  const int whole_x = stride * round_int(x / stride), whole_y = stride * round_int(y / stride);
  return {runner.core().moved(whole_x - round_up(whole_x, period), whole_y - round_up(whole_y, period)),
          {x - whole_x, y - whole_y}};
}

}  // namespace scanstain
