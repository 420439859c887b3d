#include "firmware-host/service/live_picture.h"

namespace scanstain {
namespace {

constexpr double kFinestAtlasUm = 0.9, kTissueStepUm = 50;
constexpr size_t kRememberedChanges = 256;

struct CellRecord {
  static constexpr double kUnitsAPixel = 8;
  float nuclear, cd3, cd8;
  std::array<std::array<int16_t, 2>, kRays> outline;  // from the cell's home
};

CellRecord record_of(const Cell& cell, int home_x, int home_y) {
  CellRecord record{static_cast<float>(cell.nuclear), static_cast<float>(cell.cd3), static_cast<float>(cell.cd8), {}};
  const auto units = [](double pixels) { return static_cast<int16_t>(round_int(pixels * CellRecord::kUnitsAPixel)); };
  for (int ray = 0; ray < kRays; ++ray)
    record.outline[ray] = {units(cell.outline[ray].x - home_x), units(cell.outline[ray].y - home_y)};
  return record;
}

Cell cell_of(const CellRecord& record, const CellMap::Mark& mark) {
  Cell cell{.nuclear = record.nuclear,
            .cd3 = record.cd3,
            .cd8 = record.cd8,
            .cd3_positive = mark.cd3_positive,
            .cd8_positive = mark.cd8_positive};
  for (const auto& [x, y] : record.outline)
    cell.outline.push_back({mark.x + x / CellRecord::kUnitsAPixel, mark.y + y / CellRecord::kUnitsAPixel});
  return cell;
}

}  // namespace

LivePicture::LivePicture(const Inbox& inbox, Placement placement, const Path& scratch_folder)
    : inbox_(inbox),
      placement_(std::move(placement)),
      atlas_level_(std::max(0, ceil_int(std::log2(kFinestAtlasUm / placement_.pixel_size_um)))),
      tissue_step_px_(round_int(kTissueStepUm / placement_.pixel_size_um)),
      atlas_(scratch_folder),
      cell_records_(scratch_folder, File::Mode::kScratch),
      cells_(placement_.pixel_size_um),
      mosaic_([this](int index, const Rect& part) { return placement_.read(inbox_.spool(), frames_.at(index), part); },
              placement_.pixel_size_um, !inbox.begin().stitched()) {}

std::pair<int, int> LivePicture::home_of(const Cell& cell, const Rect& rect) {
  return {std::clamp(floor_int(cell.centroid.x), rect.x, rect.right() - 1),
          std::clamp(floor_int(cell.centroid.y), rect.y, rect.bottom() - 1)};
}

void LivePicture::paint_pixels(const SlideAnalysis& analysis, const Rect& rect, int x, int y) {
  const double step = 1 << atlas_level_, atlas_um = placement_.pixel_size_um * step;
  const Rect own = rect.scaled(1 / step), placed = own.moved(round_int(x / step), round_int(y / step));
  const bool is_glass = !analysis.nuclear.gate.passes(rect, placement_.pixel_size_um);
  if (is_glass && atlas_.is_blank(placed)) return;
  Planes planes = is_glass ? Planes{Image16(own), Image16(own), Image16(own)} : sample_planes(analysis, own, atlas_um);
  for (Image16& plane : planes) plane.rect = placed;
  atlas_.paint(std::move(planes));
}

void LivePicture::paint(const SlideAnalysis& analysis, const Rect& rect, int x, int y, std::span<const Cell> cells) {
  paint_pixels(analysis, rect, x, y);
  std::vector<CellRecord> records;
  records.reserve(cells.size());
  for (const Cell& cell : cells) {
    const auto [home_x, home_y] = home_of(cell, rect);
    records.push_back(record_of(cell, home_x, home_y));
  }
  auto record = static_cast<uint32_t>(cell_records_.append(records.data(), records.size() * sizeof(CellRecord)) /
                                      sizeof(CellRecord));

  const Rect placed = rect.moved(x, y);
  const std::lock_guard lock(mutex_);
  cells_.erase(placed);
  for (const Cell& cell : cells) {
    const auto [home_x, home_y] = home_of(cell, rect);
    cells_.add({x + home_x, y + home_y, record++, cell.cd3_positive, cell.cd8_positive});
  }
  const TissueGate& gate = analysis.nuclear.gate;
  const double to_patches = placement_.pixel_size_um / gate.patch_side_um();
  for_each_pixel(placed.tiles(tissue_step_px_), [&](int column, int row) {
    const int own_x = column * tissue_step_px_ + tissue_step_px_ / 2 - x,
              own_y = row * tissue_step_px_ + tissue_step_px_ / 2 - y;
    if (!rect.contains(own_x, own_y)) return;
    if (gate.is_tissue(floor_int(own_x * to_patches), floor_int(own_y * to_patches)))
      tissue_points_.emplace(column, row);
    else
      tissue_points_.erase({column, row});
  });
  if (const Levels& levels = analysis.nuclear.normalisation.levels; levels.has_signal)
    range_ = levels.range(RangeRule::kFromBackground);
  ++version_;
  changes_.push_back(placed);
  if (changes_.size() > kRememberedChanges) changes_.pop_front();
}

Counts LivePicture::counts() const {
  const std::lock_guard lock(mutex_);
  return cells_.counts();
}

double LivePicture::tissue_mm2() const {
  const std::lock_guard lock(mutex_);
  return static_cast<double>(tissue_points_.size()) * std::pow(tissue_step_px_ * placement_.pixel_size_um / 1000, 2);
}

void LivePicture::visit_cells(const std::function<void(const CellMap::Mark&)>& visit) const {
  const std::lock_guard lock(mutex_);
  cells_.for_each(visit);
}

CellMap::Density LivePicture::density() const {
  const std::lock_guard lock(mutex_);
  return cells_.density();
}

LivePicture::Changes LivePicture::changes_since(uint64_t version) const {
  const std::lock_guard lock(mutex_);
  if (version > version_ || version_ - version > changes_.size()) return {version_, std::nullopt};
  return {version_, std::vector(changes_.end() - static_cast<ptrdiff_t>(version_ - version), changes_.end())};
}

Image16 LivePicture::read_frames(const Rect& rect) const {
  const std::lock_guard lock(frames_mutex_);
  for (const wire::SpooledFrame& frame : inbox_.news_since(seen_frames_).frames) {
    ++seen_frames_;
    if (frame.prescan()) continue;
    const PlacedFrame placed = placement_.place(frame.field());
    frames_[placed.index] = frame;
    mosaic_.add(placed);
  }
  ThreadPool this_thread(1);
  mosaic_.prepare({rect}, this_thread);
  return mosaic_.compose(rect);
}

SlidePicture::Planes LivePicture::read(int level, const Rect& rect) const {
  Planes planes;
  if (level >= atlas_level_) {
    for (int channel = 0; channel < std::ssize(planes); ++channel)
      planes[channel] = atlas_.read(channel, level - atlas_level_, rect);
    return planes;
  }
  const double step = 1.0 / (1 << (atlas_level_ - level));
  for (int channel = 1; channel < std::ssize(planes); ++channel) {
    const Rect footprint = resample_footprint(rect, step);
    planes[channel] = quantise(resample(atlas_.read(channel, 0, footprint).cropped<float>(footprint), rect, step), 1);
  }
  std::unique_lock lock(mutex_);
  const std::optional<IntensityRange> range = range_;
  lock.unlock();
  planes[0] = range ? shown_levels(bin(read_frames(rect.scaled(1 << level)), 1 << level), *range) : Image16(rect);
  return planes;
}

std::string LivePicture::cell_features(const Rect& rect) const {
  std::unique_lock lock(mutex_);
  const std::vector<CellMap::Mark> marks = cells_.within(rect);
  lock.unlock();
  std::vector<Cell> cells;
  for (const CellMap::Mark& mark : marks) {
    CellRecord record{};
    cell_records_.read(mark.record * sizeof record, &record, sizeof record);
    cells.push_back(cell_of(record, mark));
  }
  return geojson_features(cells);
}

}  // namespace scanstain
