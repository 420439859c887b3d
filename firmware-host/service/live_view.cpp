#include "firmware-host/service/live_view.h"

namespace scanstain {
namespace {

void set_counts(const Counts& counts, wire::Status& status) {
  status.mutable_counts()->set_total(counts.total);
  status.mutable_counts()->set_cd3(counts.cd3);
  status.mutable_counts()->set_cd8(counts.cd8);
}

std::string to_bytes(const ImageF& image, const IntensityRange& range) {
  std::string bytes(image.pixels.size(), '\0');
  const auto low = static_cast<float>(range.low), scale = static_cast<float>(255 / (range.high - range.low));
  for (size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<char>(static_cast<int>(std::clamp((image.pixels[i] - low) * scale + 0.5F, 0.F, 255.F)));
  return bytes;
}

void draw_tile(const SlideAnalysis& analysis, const Rect& area, const LiveView::Origin& origin, wire::Tile& tile) {
  const double pixel_um = analysis.stains.pixel_size_um(),
               step = pixel_um / analysis.nuclear.image.slide().pixel_size_um;
  const Rect rect = area.scaled(1 / step);
  tile.set_x(origin.x + rect.x * step);
  tile.set_y(origin.y + rect.y * step);
  tile.set_step(step);
  tile.set_width(rect.width);
  tile.set_height(rect.height);
  tile.set_nuclear(to_bytes(analysis.nuclear.sample(rect, pixel_um),
                            analysis.nuclear.normalisation.levels.range(RangeRule::kFromBackground)));
  tile.set_cd3(to_bytes(analysis.stains.sample(kCd3, rect, pixel_um), {0, VirtualStain::kWhite}));
  tile.set_cd8(to_bytes(analysis.stains.sample(kCd8, rect, pixel_um), {0, VirtualStain::kWhite}));
}

void describe_cell(const Cell& cell, const RunningCells::Mark& mark, const LiveView::Origin& origin, wire::Cell& sent) {
  sent.set_x(origin.x + cell.centroid.x);
  sent.set_y(origin.y + cell.centroid.y);
  sent.set_home_x(mark.x);
  sent.set_home_y(mark.y);
  sent.set_area_px(static_cast<float>(cell.area_px));
  sent.set_nuclear(static_cast<float>(cell.nuclear));
  sent.set_cd3(static_cast<float>(cell.cd3));
  sent.set_cd8(static_cast<float>(cell.cd8));
  sent.set_cd3_positive(cell.cd3_positive);
  sent.set_cd8_positive(cell.cd8_positive);
  sent.mutable_outline()->Reserve(2 * static_cast<int>(cell.outline.size()));
  for (const Cell::Position& vertex : cell.outline) {
    sent.add_outline(static_cast<float>(vertex.x - cell.centroid.x));
    sent.add_outline(static_cast<float>(vertex.y - cell.centroid.y));
  }
}

}  // namespace

LiveView::LiveView(const Inbox& inbox, const Path& result_folder, Broadcast& broadcast)
    : inbox_(inbox), result_folder_(valid_utf8(result_folder)), broadcast_(broadcast) {}

LiveView::Setting LiveView::setting() const {
  const std::lock_guard lock(mutex_);
  return setting_;
}

void LiveView::place_anew(const Placement& placement, bool has_areas) {
  const std::lock_guard lock(mutex_);
  // The clock keeps a layout apart from those before a restart.
  const uint64_t now_us = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  setting_ = {std::max(setting_.layout + 1, now_us), placement, setting_.prescan, has_areas};
  cells_ = {};
  analysed_frames_.clear();
  is_provisional_ = false;
}

void LiveView::set_prescan(const Levels& levels) {
  const std::lock_guard lock(mutex_);
  setting_.prescan = levels;
}

void LiveView::show(const SlideAnalysis& analysis, int tile, const Origin& origin) {
  const Rect own = analysis.slide_rect(tile), rect = own.moved(origin.x, origin.y);
  if (own.empty()) return;
  const std::vector<Cell> cells = analysis.cells(tile);
  std::vector<RunningCells::Mark> marks;
  marks.reserve(cells.size());
  for (const Cell& cell : cells)
    marks.push_back({origin.x + std::clamp(floor_int(cell.centroid.x), own.x, own.right() - 1),
                     origin.y + std::clamp(floor_int(cell.centroid.y), own.y, own.bottom() - 1), cell.cd3_positive,
                     cell.cd8_positive});
  std::optional<wire::Area> area;
  if (is_watched()) {
    area.emplace().set_slide_id(inbox_.begin().slide_id());
    area->set_layout(origin.layout);
    area->set_x(rect.x);
    area->set_y(rect.y);
    area->set_width(rect.width);
    area->set_height(rect.height);
    area->set_final(origin.is_final);
    area->set_preview(origin.preview_of_frame.has_value());
    area->set_preview_of_frame(origin.preview_of_frame.value_or(0));
    if (analysis.nuclear.gate.passes(own, analysis.nuclear.image.slide().pixel_size_um))
      draw_tile(analysis, own, origin, *area->mutable_tile());
    for (size_t i = 0; i < cells.size(); ++i) describe_cell(cells[i], marks[i], origin, *area->add_cells());
  }
  const std::lock_guard lock(mutex_);
  if (origin.layout != setting_.layout || last_) return;
  cells_.replace(rect, marks);
  analysed_frames_.insert(origin.analysed_frames.begin(), origin.analysed_frames.end());
  is_provisional_ |= !origin.is_final && !origin.preview_of_frame;
  if (area) broadcast_.publish(std::move(*area));
  broadcast_.publish(status_while_locked());
}

void LiveView::visit_cells(const std::function<void(const RunningCells::Mark&)>& visit) const {
  const std::lock_guard lock(mutex_);
  cells_.for_each(visit);
}

wire::Status LiveView::status_while_locked() const {
  if (last_) return *last_;
  const Inbox::Tally tally = inbox_.tally();
  wire::Status status;
  status.set_slide_id(inbox_.begin().slide_id());
  status.set_state(!failure_.empty() ? wire::Status::FAILED
                   : tally.has_ended ? wire::Status::FINISHING
                                     : wire::Status::RECEIVING);
  status.set_frames_planned(inbox_.begin().plan().size());
  status.set_frames_received(tally.frames);
  status.set_frames_analysed(analysed_frames_.size());
  set_counts(cells_.counts(), status);
  status.set_provisional(is_provisional_ || !setting_.prescan || !setting_.has_areas);
  if (!failure_.empty()) status.add_notices(failure_);
  for (const std::string& notice : notices_) status.add_notices(notice);
  status.set_result_folder(result_folder_);
  return status;
}

wire::Status LiveView::status() const {
  const std::lock_guard lock(mutex_);
  return status_while_locked();
}

void LiveView::greet(Subscription& subscription) const {
  const std::lock_guard lock(mutex_);
  subscription.add(status_while_locked());
}

void LiveView::announce() {
  const std::lock_guard lock(mutex_);
  if (!last_) broadcast_.publish(status_while_locked());
}

void LiveView::add_notice(const std::string& notice) {
  const std::lock_guard lock(mutex_);
  if (std::find(notices_.begin(), notices_.end(), notice) == notices_.end()) notices_.push_back(notice);
  broadcast_.publish(status_while_locked());
}

void LiveView::set_failure(const std::string& cause) {
  const std::lock_guard lock(mutex_);
  failure_ = valid_utf8(cause);
  broadcast_.publish(status_while_locked());
}

void LiveView::conclude(const wire::Status& last) {
  const std::lock_guard lock(mutex_);
  last_ = last;
  last_->set_frames_planned(inbox_.begin().plan().size());
  broadcast_.publish(*last_);
}

wire::Status finished_status(const std::string& slide_id, const Path& result_folder, const StoredSummary& summary) {
  wire::Status status;
  status.set_slide_id(slide_id);
  status.set_state(wire::Status::DONE);
  status.set_frames_received(summary.frames_received);
  status.set_frames_analysed(summary.frames_received);
  status.set_frames_missing(summary.frames_missing);
  set_counts(summary.counts, status);
  for (const std::string& notice : summary.notices) status.add_notices(notice);
  status.set_result_folder(valid_utf8(result_folder));
  return status;
}

}  // namespace scanstain
