#include "firmware-host/normalised_image.h"

namespace scanstain {

NormalisedImage::NormalisedImage(const WorkingImage& working, const SlideStatistics& fitted)
    : image(working), statistics(fitted), gate(working.gate(fitted)), anchor_(find_anchor()) {}

std::pair<int, int> NormalisedImage::find_anchor() const {
  constexpr int kSidePx = ScratchPlane::kTilePx;
  const double pixel_um = image.pixel_size_um();
  const IntensityRange range = statistics.range(RangeRule::kFromBackground);
  const Rect bounds = image.slide().bounds_at(pixel_um);
  std::pair first(bounds.bottom(), 0);  // y, then x
  for (int index = 0; index < bounds.tile_count(kSidePx); ++index) {
    const Rect tile = bounds.tile(index, kSidePx);
    if (tile.y > first.first) break;
    if (!gate.passes(tile, pixel_um)) continue;
    const ImageF pixels = sample(tile, pixel_um);
    for_each_pixel(tile, [&](int x, int y) {
      if (std::pair(y, x) < first && range.normalise(pixels.at(x, y)) >= 0.5 && gate.passes({x, y, 1, 1}, pixel_um))
        first = {y, x};
    });
  }
  return {first.second, first.first};
}

CoreGrid NormalisedImage::core_grid(const Model& model) const {
  const Graph& graph = model.network.graph;
  const WindowGrid grid = window_grid(graph);
  const int period = grid.blended ? grid.step_px : graph.alignment_px(), stride = graph.output_stride_px();
  const double scale = image.pixel_size_um() / model.pixel_size_um, x = anchor_.first * scale,
               y = anchor_.second * scale;
  const int whole_x = stride * round_int(x / stride), whole_y = stride * round_int(y / stride);
  return {whole_x - round_up(whole_x, period),
          whole_y - round_up(whole_y, period),
          grid.step_px,
          {x - whole_x, y - whole_y}};
}

}  // namespace scanstain
