#include "firmware-host/virtual_stain.h"

#include "common/error.h"
#include "common/resample.h"

namespace scanstain {
namespace {

constexpr float kStoredSteps = 256;  // for each grey level

/// Along one side of a window. Weights of overlapping windows add up to one.
std::vector<float> window_weights(const WindowGrid& grid) {
  std::vector<float> weights(grid.side_px(), 1);
  for (int i = 0; grid.blended && i < 2 * grid.margin_px; ++i)
    weights[i] = weights[grid.side_px() - 1 - i] =
        (static_cast<float>(i) + 0.5F) / static_cast<float>(2 * grid.margin_px);
  return weights;
}

}  // namespace

VirtualStain::VirtualStain(const NormalisedImage& nuclear, NetworkRunner& runner, const Path& scratch_folder,
                           ThreadPool& pool, Progress& progress)
    : pixel_size_um_(runner.model().pixel_size_um),
      bounds_(nuclear.image.slide().bounds_at(pixel_size_um_)),
      planes_{ScratchPlane(scratch_folder), ScratchPlane(scratch_folder)} {
  const Graph& graph = runner.model().network.graph;
  const WindowGrid& grid = runner.grid();
  const int kept_margin = grid.margin_px - grid.halo_px();
  const CoreGrid core_grid = nuclear.core_grid(runner.model());
  shift_ = core_grid.remainder;
  std::vector<Rect> cores;
  for_each_pixel(core_grid.touching(bounds_.grown(kept_margin)), [&](int column, int row) {
    const Rect core = core_grid.core(column, row);
    if (nuclear.gate.passes(core.grown(kept_margin).intersection(bounds_), pixel_size_um_)) cores.push_back(core);
  });
  const std::vector<float> weights = window_weights(grid);
  const auto keep = [&](const Rect& core, std::span<const float> output) {
    const Rect window = core.grown(grid.margin_px);
    for (const Stain stain : {kCd3, kCd8}) {
      const bool is_logit = !graph.nodes[(stain == kCd3 ? graph.outputs.front() : graph.outputs.back()) - 1].tanh;
      Image16 part(core.grown(kept_margin).intersection(bounds_));
      for_each_pixel(part.rect, [&](int x, int y) {
        const float value = output[2 * (static_cast<size_t>(y - window.y) * window.width + (x - window.x)) + stain];
        if (std::isnan(value)) throw Error("the staining network gave NaN; try --backend cpu --precision fp32");
        const float level = kWhite * (is_logit ? sigmoid(value) : (value + 1) / 2);
        part.at(x, y) =
            static_cast<uint16_t>(round_int(level * kStoredSteps * weights[x - window.x] * weights[y - window.y]));
      });
      nuclear.gate.clear_glass(part, pixel_size_um_);
      planes_.at(stain).add(part);
    }
  };
  progress.begin("staining", std::ssize(cores));
  runner.run(
      cores, nuclear.statistics.range(runner.model().range_rule),
      [&](const Rect& window) { return nuclear.sample(window, pixel_size_um_, shift_); }, keep, pool, progress);
}

bool VirtualStain::is_black(Stain stain, const Rect& rect, double pixel_size_um) const {
  return planes_.at(stain).is_blank(resample_footprint(rect, pixel_size_um / pixel_size_um_).grown(1));
}

ImageF VirtualStain::stored_levels(Stain stain, const Rect& rect) const {
  ImageF levels(rect);
  const Image16 stored = planes_.at(stain).read(rect.intersection(bounds_));
  // Beyond the slide the edge repeats, so that interpolation does not darken the outermost pixels.
  if (!stored.rect.empty())
    for_each_pixel(rect, [&](int x, int y) {
      const uint16_t value = stored.at(std::clamp(x, stored.rect.x, stored.rect.right() - 1),
                                       std::clamp(y, stored.rect.y, stored.rect.bottom() - 1));
      levels.at(x, y) = static_cast<float>(value) / kStoredSteps;
    });
  return levels;
}

ImageF VirtualStain::sample(Stain stain, const Rect& rect, double pixel_size_um) const {
  const double step = pixel_size_um / pixel_size_um_;
  const Shift back{-shift_.x, -shift_.y};
  return resample(stored_levels(stain, resample_footprint(rect, step, back)), rect, step, back);
}

std::vector<double> VirtualStain::disc_means(Stain stain, const std::vector<std::pair<double, double>>& points_um,
                                             double radius_um) const {
  const double radius_px = radius_um / pixel_size_um_;
  Rect reach;
  for (const auto& [x, y] : points_um)
    reach = reach.joined({floor_int(x / pixel_size_um_), floor_int(y / pixel_size_um_), 1, 1});
  const ImageF levels = stored_levels(stain, reach.grown(ceil_int(radius_px) + 1).intersection(bounds_));
  std::vector<double> means;
  means.reserve(points_um.size());
  for (const auto& [x, y] : points_um)
    means.push_back(disc_mean(levels, x / pixel_size_um_ - shift_.x, y / pixel_size_um_ - shift_.y, radius_px));
  return means;
}

}  // namespace scanstain
