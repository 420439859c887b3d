#include "firmware-host/nucleus_set.h"

#include <tuple>

#include "io/label_image.h"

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

NucleusSet::NucleusSet(const NormalisedImage& nuclear, NetworkRunner& runner, const Path& scratch_folder)
    : nuclear_(nuclear),
      runner_(runner),
      grid_(nuclear.core_grid(runner)),
      file_(scratch_folder, File::Mode::kScratch),
      found_(grid_.touching(nuclear.image.slide().bounds_at(pixel_size_um()))),
      final_(found_.rect),
      not_run_(found_.rect),
      unsettled_(found_.rect) {}

bool NucleusSet::advance(ThreadPool& pool, Progress& progress, Quota quota) {
  const double pixel_um = pixel_size_um();
  std::vector<Rect> cores;
  for (const TileIndex next : not_run_.take(
           quota,
           [&](TileIndex tile) {
             return nuclear_.is_known(grid_.core(tile).grown(runner_.grid().margin_px), pixel_um);
           },
           [&](TileIndex tile) { return nuclear_.gate.passes(grid_.core(tile), pixel_um); }))
    cores.push_back(grid_.core(next));
  const std::vector<TileIndex> settling = unsettled_.take(
      {}, [&](TileIndex tile) { return not_run_.has_taken(grid_.touching(grid_.core(tile).grown(kReachPx))); });
  if (cores.empty() && settling.empty()) return false;

  progress.begin("finding nuclei", std::ssize(cores) + std::ssize(settling) / 16);
  runner_.run(
      cores, nuclear_.range(runner_.model()),
      [&](const Rect& window) { return nuclear_.sample(window, pixel_um).pixels; },
      [&](const Rect& core, std::span<const float> map) { keep_found(core, map); }, pool, progress);
  pool.run(static_cast<int>(settling.size()), [&](int index, int) {
    final_.at(settling[index].column, settling[index].row) = store(settle_borders(settling[index]));
    progress.advance(index % 16 == 15 ? 1 : 0);
  });
  for (auto tile = static_cast<int>(first_ids_.size()) - 1; tile < tile_count() && is_settled(tile); ++tile)
    first_ids_.push_back(first_ids_.back() + static_cast<int64_t>(final_.pixels[tile].count));
  return true;
}

void NucleusSet::trim() {
  const Rect kept = grid_.touching(nuclear_.image.slide().bounds_at(pixel_size_um()));
  for (Image<Stored>* stored : {&found_, &final_}) *stored = stored->cropped(kept);
  for (Backlog* backlog : {&not_run_, &unsettled_}) backlog->trim(kept);
}

void NucleusSet::keep_found(const Rect& core, std::span<const float> map) {
  const Model& model = runner_.model();
  const std::pair<double, double> extent = nuclear_.image.slide().extent_at(pixel_size_um());
  const Rect whole_pixels{0, 0, floor_int(extent.first + 1e-6), floor_int(extent.second + 1e-6)};
  std::vector<Nucleus> nuclei =
      decode_nuclei(map, core.grown(runner_.grid().margin_px), model.network.graph.output_stride_px(),
                    core.intersection(whole_pixels), model.nucleus_thresholds);
  std::erase_if(nuclei, [&](const Nucleus& n) { return !nuclear_.gate.passes({n.x, n.y, 1, 1}, pixel_size_um()); });
  const Rect tile = grid_.touching(core);
  found_.at(tile.x, tile.y) = store(nuclei);
}

/// A nucleus on a border is found from both sides. Each tile replays the suppression with its neighbours' finds, in
/// the same order as they do, and keeps what is its own.
std::vector<Nucleus> NucleusSet::settle_borders(TileIndex tile) const {
  if (found_.at(tile.column, tile.row).count == 0) return {};
  const Rect core = grid_.core(tile), considered = core.grown(2 * kReachPx);
  std::vector<Nucleus> nuclei;
  for (const int neighbour : tiles_near(core))
    for (const Nucleus& nucleus : load(found_.pixels[neighbour]))
      if (considered.contains(nucleus.x, nucleus.y)) nuclei.push_back(nucleus);
  nuclei = suppress_overlaps(std::move(nuclei), runner_.model().nucleus_thresholds.overlap);
  std::erase_if(nuclei, [&](const Nucleus& nucleus) { return !core.contains(nucleus.x, nucleus.y); });
  std::sort(nuclei.begin(), nuclei.end(),
            [](const Nucleus& a, const Nucleus& b) { return std::tie(a.y, a.x) < std::tie(b.y, b.x); });
  const std::pair<double, double> extent = nuclear_.image.slide().extent_at(pixel_size_um());
  for (Nucleus& nucleus : nuclei) keep_within(nucleus, extent.first, extent.second);
  return nuclei;
}

std::optional<int64_t> NucleusSet::first_id(int tile) const {
  return tile < std::ssize(first_ids_) ? std::optional(first_ids_[tile]) : std::nullopt;
}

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
  const double scale = pixel_size_um() / nuclear_.image.slide().pixel_size_um;
  const Rect own_rect = rect.scaled(1 / scale);
  std::vector<std::pair<Nucleus, int>> near;
  for (const int tile : tiles_near(own_rect)) {
    auto id = static_cast<int>(first_ids_.at(tile));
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

void NucleusSet::write_labels(File& file, const SlideInfo& grid, ThreadPool& pool, Progress& progress) const {
  write_label_image(file, grid, "CellID", count(), [this](const Rect& tile) { return labels(tile); }, pool, progress);
}

}  // namespace scanstain
