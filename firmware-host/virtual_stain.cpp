#include "firmware-host/virtual_stain.h"

#include "common/error.h"
#include "common/resample.h"
#include "model/architectures.h"

namespace scanstain {
namespace {

constexpr float kStoredSteps = 256;  // for each grey level

/// Along one side of a window. Weights of overlapping windows add up to one.
std::vector<float> window_weights(int side_px, int blended_margin_px) {
  std::vector<float> weights(side_px, 1);
  for (int i = 0; i < 2 * blended_margin_px; ++i)
    weights[i] = weights[side_px - 1 - i] = (static_cast<float>(i) + 0.5F) / static_cast<float>(2 * blended_margin_px);
  return weights;
}

}  // namespace

VirtualStain::VirtualStain(const NormalisedImage& nuclear, NetworkRunner& runner, const Path& scratch_folder)
    : nuclear_(nuclear),
      runner_(runner),
      pixel_size_um_(runner.model().pixel_size_um),
      kept_margin_px_(runner.grid().margin_px - runner.grid().halo_px()),
      bounds_(nuclear.image.slide().bounds_at(pixel_size_um_)),
      grid_(nuclear.core_grid(runner)),
      not_run_(grid_.touching(bounds_.grown(kept_margin_px_))),
      planes_{ScratchPlane(scratch_folder), ScratchPlane(scratch_folder)} {}

bool VirtualStain::advance(ThreadPool& pool, Progress& progress, Quota quota) {
  const auto is_ready = [&](TileIndex tile) {
    return nuclear_.is_known(grid_.core(tile).grown(runner_.grid().margin_px), pixel_size_um_);
  };
  const auto has_tissue = [&](TileIndex tile) { return nuclear_.gate.passes(kept(grid_.core(tile)), pixel_size_um_); };
  std::vector<Rect> cores;
  for (const TileIndex tile : not_run_.take(quota, is_ready, has_tissue)) cores.push_back(grid_.core(tile));
  if (cores.empty()) return false;
  progress.begin("staining", std::ssize(cores));
  runner_.run(
      cores, nuclear_.range(runner_.model()),
      [&](const Rect& window) { return nuclear_.sample(window, pixel_size_um_, grid_.remainder).pixels; },
      [&](const Rect& core, std::span<const float> output) { keep(core, output); }, pool, progress);
  return true;
}

void VirtualStain::trim() {
  bounds_ = nuclear_.image.slide().bounds_at(pixel_size_um_);
  not_run_.trim(grid_.touching(bounds_.grown(kept_margin_px_)));
}

void VirtualStain::keep(const Rect& core, std::span<const float> output) {
  const Graph& graph = runner_.model().network.graph;
  const Rect window = core.grown(runner_.grid().margin_px);
  const std::vector<float> across = window_weights(window.width, kept_margin_px_);
  const std::vector<float> down = window_weights(window.height, kept_margin_px_);
  for (const Stain stain : {kCd3, kCd8}) {
    const Coding coding = output_coding(graph, stain);
    Image16 part(kept(core));
    for_each_pixel(part.rect, [&](int x, int y) {
      const float value = output[2 * (static_cast<size_t>(y - window.y) * window.width + (x - window.x)) + stain];
      if (std::isnan(value)) throw Error("the staining network gave NaN; try --backend cpu --precision fp32");
      const float level = kWhite * intensity(value, coding);
      part.at(x, y) =
          static_cast<uint16_t>(round_int(level * kStoredSteps * across[x - window.x] * down[y - window.y]));
    });
    nuclear_.gate.clear_glass(part, pixel_size_um_);
    planes_.at(stain).add(part);
  }
}

bool VirtualStain::is_known(const Rect& rect, double pixel_size_um) const {
  const int reach_px = 3 + runner_.model().network.graph.output_stride_px();  // interpolation, and the grid's remainder
  return not_run_.has_taken(
      grid_.touching(rect.scaled(pixel_size_um / pixel_size_um_).grown(reach_px + kept_margin_px_)));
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
  const Shift back{-grid_.remainder.x, -grid_.remainder.y};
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
    means.push_back(
        disc_mean(levels, x / pixel_size_um_ - grid_.remainder.x, y / pixel_size_um_ - grid_.remainder.y, radius_px));
  return means;
}

}  // namespace scanstain
