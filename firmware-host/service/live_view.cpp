#include "firmware-host/service/live_view.h"

#include "common/json.h"

namespace scanstain {
namespace {

void set_counts(const Counts& counts, wire::Status& status) {
  status.mutable_counts()->set_total(counts.total);
  status.mutable_counts()->set_cd3(counts.cd3);
  status.mutable_counts()->set_cd8(counts.cd8);
}

void set_name(const std::string& name, const std::string& sha256, wire::ModelName& sent) {
  sent.set_name(name);
  sent.set_sha256(sha256);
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
  const SlidePicture::Planes planes = sample_planes(analysis, rect, pixel_um);
  tile.set_nuclear(pixel_bytes(planes[0], 8));
  tile.set_cd3(pixel_bytes(planes[1], 8));
  tile.set_cd8(pixel_bytes(planes[2], 8));
}

void describe_cell(const Cell& cell, const Rect& area, const LiveView::Origin& origin, wire::Cell& sent) {
  const auto [home_x, home_y] = LivePicture::home_of(cell, area);
  sent.set_x(origin.x + cell.centroid.x);
  sent.set_y(origin.y + cell.centroid.y);
  sent.set_home_x(origin.x + home_x);
  sent.set_home_y(origin.y + home_y);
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

LiveView::LiveView(const Inbox& inbox, const Networks& networks, Path result_folder, Broadcast& broadcast)
    : inbox_(inbox), networks_(networks), result_folder_(std::move(result_folder)), broadcast_(broadcast) {}

LiveView::Setting LiveView::setting() const {
  const std::lock_guard lock(mutex_);
  return setting_;
}

void LiveView::place_anew(const Placement& placement, bool has_areas) {
  auto picture = std::make_shared<LivePicture>(inbox_, placement, result_folder_);
  const std::lock_guard lock(mutex_);
  // The clock keeps a layout apart from those before a restart.
  const uint64_t now_us = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  setting_ = {std::max(setting_.layout + 1, now_us), placement, setting_.prescan, has_areas, std::move(picture)};
  analysed_frames_.clear();
  finalised_frames_.clear();
  pace_.analysed = pace_.finalised = {};
  is_provisional_ = false;
}

void LiveView::set_prescan(const Levels& levels) {
  const std::lock_guard lock(mutex_);
  setting_.prescan = levels;
}

void LiveView::show(const SlideAnalysis& analysis, int tile, const Origin& origin) {
  const Rect own = analysis.slide_rect(tile), rect = own.moved(origin.x, origin.y);
  const Setting now = setting();
  if (own.empty() || origin.layout != now.layout) return;
  const std::vector<Cell> cells = analysis.cells(tile);
  now.picture->paint(analysis, own, origin.x, origin.y, cells);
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
    for (const Cell& cell : cells) describe_cell(cell, own, origin, *area->add_cells());
  }
  const std::lock_guard lock(mutex_);
  if (origin.layout != setting_.layout || last_) return;
  analysed_frames_.insert(origin.analysed_frames.begin(), origin.analysed_frames.end());
  if (origin.is_final) finalised_frames_.insert(origin.analysed_frames.begin(), origin.analysed_frames.end());
  pace_.analysed.note(static_cast<int>(analysed_frames_.size()), Clock::now());
  pace_.finalised.note(static_cast<int>(finalised_frames_.size()), Clock::now());
  is_provisional_ |= !origin.is_final && !origin.preview_of_frame;
  if (area) broadcast_.publish(std::move(*area));
  broadcast_.publish(status_while_locked());
}

void LiveView::note_frame(const wire::Field& field, const FrameQuality& quality) {
  const std::lock_guard lock(mutex_);
  const PlacedFrame frame = Placement{inbox_.begin().pixel_size_um()}.place(field);
  frames_[frame.index] = {field, quality};
  for (const PlacedFrame& other : judged_frames_.touching(frame.rect))
    if (frame.is_retake_of(other) || other.is_retake_of(frame)) frames_[std::min(frame.index, other.index)].second = {};
  judged_frames_.add(frame);
}

void LiveView::note_caught_up() {
  const std::lock_guard lock(mutex_);
  pace_.caught_up = Clock::now();
}

bool LiveView::would_show_preview() const {
  constexpr double kLatelyS = 2;
  const std::lock_guard lock(mutex_);
  return (!setting_.has_areas || seconds_since(looked_at_) < kLatelyS) && seconds_since(pace_.caught_up) < kLatelyS;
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
  set_counts(setting_.picture->counts(), status);
  status.set_provisional(is_provisional_ || !setting_.prescan || !setting_.has_areas);
  if (!failure_.empty()) status.add_notices(failure_);
  for (const std::string& notice : notices_) status.add_notices(notice);
  status.set_result_folder(valid_utf8(result_folder_));
  set_name(networks_.stain.model().name, networks_.stain.model().sha256, *status.mutable_stain_model());
  set_name(networks_.nuclei.model().name, networks_.nuclei.model().sha256, *status.mutable_nucleus_model());
  return status;
}

wire::Status LiveView::status() const {
  const std::lock_guard lock(mutex_);
  return status_while_locked();
}

SlideState LiveView::state() const {
  const auto missing = static_cast<int>(inbox_.missing_frames().size());
  const Inbox::Tally tally = inbox_.tally();
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  SlideState state{.status = status_while_locked(), .tissue_mm2 = setting_.picture->tissue_mm2(), .failure = failure_};
  state.status.set_frames_missing(missing);
  for (const std::string& notice : inbox_.begin().notices()) state.status.add_notices(notice);
  if (inbox_.begin().synthetic()) state.status.add_notices(kSyntheticNotice);
  for (const auto& [index, frame] : frames_) {
    state.quality.with_tissue += frame.second.has_structure ? 1 : 0;
    state.quality.blurred += frame.second.is_blurred ? 1 : 0;
    state.quality.saturated += frame.second.is_saturated ? 1 : 0;
  }
  if (tally.has_ended) {
    state.frames_expected = tally.frames + missing;
    state.seconds_left = pace_.seconds_left_finishing(now);
    return state;
  }
  state.silent_s = seconds_since(tally.last_heard);
  state.is_behind = failure_.empty() && pace_.is_behind(now);
  if (!inbox_.begin().plan().empty()) state.frames_expected = std::max(tally.frames, inbox_.begin().plan_size());
  if (state.frames_expected && setting_.has_areas)
    state.seconds_left = pace_.seconds_left_scanning(*state.frames_expected - missing, now);
  return state;
}

std::vector<LiveView::FrameMark> LiveView::frames() const {
  std::set<int> missing;
  for (const ScanRecord::MissingFrame& frame : inbox_.missing_frames()) missing.insert(frame.index);
  const std::lock_guard lock(mutex_);
  std::vector<FrameMark> marks;
  for (const wire::Field& field : inbox_.begin().plan())
    if (const PlacedFrame planned = setting_.placement.place(field); !frames_.contains(planned.index))
      marks.push_back({planned.rect, missing.contains(planned.index) ? "missing" : "expected"});
  for (const auto& [index, frame] : frames_)
    marks.push_back({setting_.placement.place(frame.first).rect, frame.second.is_saturated          ? "saturated"
                                                                 : frame.second.is_blurred          ? "blurred"
                                                                 : analysed_frames_.contains(index) ? "analysed"
                                                                                                    : "waiting"});
  return marks;
}

void LiveView::greet(Subscription& subscription) const {
  const std::lock_guard lock(mutex_);
  subscription.add(status_while_locked());
}

void LiveView::announce() {
  const std::lock_guard lock(mutex_);
  pace_.received.note(inbox_.tally().frames, Clock::now());
  if (!last_) broadcast_.publish(status_while_locked());
}

void LiveView::add_notice(const std::string& notice) {
  const std::lock_guard lock(mutex_);
  if (!std::ranges::contains(notices_, notice)) notices_.push_back(notice);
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

SlideState finished_state(const std::string& slide_id, const Path& result_folder, const StoredSummary& summary) {
  wire::Status status;
  status.set_slide_id(slide_id);
  status.set_state(wire::Status::DONE);
  status.set_frames_received(summary.frames_received);
  status.set_frames_analysed(summary.frames_received);
  status.set_frames_missing(summary.frames_missing);
  set_counts(summary.counts, status);
  for (const std::string& notice : summary.notices) status.add_notices(notice);
  status.set_result_folder(valid_utf8(result_folder));
  set_name(summary.stain_model.name, summary.stain_model.sha256, *status.mutable_stain_model());
  set_name(summary.nucleus_model.name, summary.nucleus_model.sha256, *status.mutable_nucleus_model());
  return {.status = status,
          .tissue_mm2 = summary.tissue_mm2,
          .finished = summary.finished,
          .frames_expected = summary.frames_received + summary.frames_missing,
          .flagged = summary.flagged,
          .flagged_mm2 = summary.flagged_mm2};
}

}  // namespace scanstain
