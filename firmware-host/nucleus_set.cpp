#include "firmware-host/nucleus_set.h"

#include <tuple>

namespace scanstain {
namespace {

constexpr int kReachPx = static_cast<int>(kLongestRayPx) + 1;

/// Shortens rays that leave the slide. The outline stays star-convex, and so cannot cross itself.
void keep_within(Nucleus& nucleus, double width, double height) {
  const double x = nucleus.x + 0.5, y = nucleus.y + 0.5;
  for (int ray = 0; ray < kRays; ++ray) {
    const Point direction = ray_direction(ray);
    const double to_side = (direction.x > 0 ? width - x : x) / std::abs(direction.x);
    const double to_end = (direction.y > 0 ? height - y : y) / std::abs(direction.y);
    nucleus.rays_px[ray] = static_cast<float>(std::min<double>({nucleus.rays_px[ray], to_side, to_end}));
  }
}

}  // namespace

NucleusSet::NucleusSet(const NormalisedImage& nuclear, NetworkRunner& runner, const Path& scratch_folder,
                       ThreadPool& pool, Progress& progress)
    : slide_(nuclear.image.slide()),
      pixel_size_um_(runner.model().pixel_size_um),
      grid_(nuclear.core_grid(runner.model())),
      file_(scratch_folder, File::Mode::kScratch),
      final_(grid_.touching(slide_.bounds_at(pixel_size_um_))) {
  const Model& model = runner.model();
  const std::pair<double, double> extent = slide_.extent_at(pixel_size_um_);
  const Rect whole_pixels{0, 0, floor_int(extent.first + 1e-6), floor_int(extent.second + 1e-6)};
  std::vector<Rect> cores;
  for (int tile = 0; tile < tile_count(); ++tile)
    if (nuclear.gate.passes(tile_rect(tile), pixel_size_um_)) cores.push_back(tile_rect(tile));

  Image<Stored> found(final_.rect);
  const auto keep = [&](const Rect& core, std::span<const float> map) {
    std::vector<Nucleus> nuclei =
        decode_nuclei(map, core.grown(runner.grid().margin_px), model.network.graph.output_stride_px(),
                      core.intersection(whole_pixels), model.nucleus_thresholds);
    std::erase_if(nuclei, [&](const Nucleus& n) { return !nuclear.gate.passes({n.x, n.y, 1, 1}, pixel_size_um_); });
    const Rect tile = grid_.touching(core);
    found.at(tile.x, tile.y) = store(nuclei);
  };
  progress.begin("finding nuclei", std::ssize(cores) + tile_count() / 16);
  runner.run(
      cores, nuclear.statistics.range(model.range_rule),
      [&](const Rect& window) { return nuclear.sample(window, pixel_size_um_); }, keep, pool, progress);

  pool.run(tile_count(), [&](int tile, int) {
    std::vector<Nucleus> nuclei = settle_borders(tile, found, model.nucleus_thresholds.overlap);
    for (Nucleus& nucleus : nuclei) keep_within(nucleus, extent.first, extent.second);
    final_.pixels[tile] = store(nuclei);
    progress.advance(tile % 16 == 15 ? 1 : 0);
  });
  first_ids_.push_back(1);
  for (const Stored& stored : final_.pixels)
    first_ids_.push_back(first_ids_.back() + static_cast<int64_t>(stored.count));
}

/// A nucleus on a border is found from both sides. Each tile replays the suppression with its neighbours' finds, in
/// the same order as they do, and keeps what is its own.
std::vector<Nucleus> NucleusSet::settle_borders(int tile, const Image<Stored>& found, double overlap) const {
  if (found.pixels[tile].count == 0) return {};
  const Rect core = tile_rect(tile), considered = core.grown(2 * kReachPx);
  std::vector<Nucleus> nuclei;
  for (const int neighbour : tiles_near(core))
    for (const Nucleus& nucleus : load(found.pixels[neighbour]))
      if (considered.contains(nucleus.x, nucleus.y)) nuclei.push_back(nucleus);
  nuclei = suppress_overlaps(std::move(nuclei), overlap);
  std::erase_if(nuclei, [&](const Nucleus& nucleus) { return !core.contains(nucleus.x, nucleus.y); });
  std::sort(nuclei.begin(), nuclei.end(),
            [](const Nucleus& a, const Nucleus& b) { return std::tie(a.y, a.x) < std::tie(b.y, b.x); });
  return nuclei;
}

Rect NucleusSet::tile_rect(int tile) const { return grid_.core(tile % final_.rect.width, tile / final_.rect.width); }

std::vector<int> NucleusSet::tiles_near(const Rect& rect) const {
  std::vector<int> tiles;
  for_each_pixel(grid_.touching(rect.grown(kReachPx)).intersection(final_.rect),
                 [&](int column, int row) { tiles.push_back(static_cast<int>(final_.index(column, row))); });
  return tiles;
}

NucleusSet::Stored NucleusSet::store(const std::vector<Nucleus>& nuclei) {
  return {file_.append(nuclei.data(), nuclei.size() * sizeof(Nucleus)), nuclei.size()};
}

std::vector<Nucleus> NucleusSet::load(const Stored& stored) const {
  std::vector<Nucleus> nuclei(stored.count);
  file_.read(stored.offset, nuclei.data(), nuclei.size() * sizeof(Nucleus));
  return nuclei;
}

Image<int> NucleusSet::labels(const Rect& rect) const {
  const double scale = pixel_size_um_ / slide_.pixel_size_um;
  const Rect own_rect = rect.scaled(1 / scale);
  std::vector<std::pair<Nucleus, int>> near;
  for (const int tile : tiles_near(own_rect)) {
    auto id = static_cast<int>(first_id(tile));
    for (const Nucleus& nucleus : nuclei(tile)) {
      if (own_rect.grown(kReachPx).contains(nucleus.x, nucleus.y)) near.emplace_back(nucleus, id);
      ++id;
    }
  }
  std::sort(near.begin(), near.end(), [](const auto& a, const auto& b) { return is_stronger(b.first, a.first); });
  Image<int> result(rect);
  std::vector<PixelRun> runs;
  for (const auto& [nucleus, id] : near) {
    rasterise(nucleus, scale, rect, runs);
    for (const PixelRun& run : runs) std::fill_n(&result.at(run.left, run.y), run.right - run.left, id);
  }
  return result;
}

}  // namespace scanstain
