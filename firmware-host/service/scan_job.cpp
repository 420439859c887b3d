#include "firmware-host/service/scan_job.h"

#include "firmware-host/health/warnings.h"

namespace scanstain {
namespace {

constexpr int kSeamsToStopReviewing = 24, kBlocksPerWorker = 12;
constexpr double kPrescanGainTolerance = 1.33, kPrescanOffsetTolerance = 0.04;

std::shared_ptr<const ShadingCorrection> correction_for(const ScanReview& review) {
  return review.profile.shading ? std::make_shared<ShadingCorrection>(*review.profile.shading) : nullptr;
}

}  // namespace

ScanJob::ScanJob(const Inbox& inbox, LiveView& view, Networks& networks, Path folder, std::vector<std::string> notices)
    : inbox_(inbox),
      begin_(inbox.begin()),
      view_(view),
      networks_(networks),
      folder_(std::move(folder)),
      notices_(std::move(notices)),
      review_(review_scan(inbox.spool(), {})),
      placement_{begin_.pixel_size_um(), {}, 0, 0, correction_for(review_)} {
  update_placement();
  drop_canvas();
}

bool ScanJob::update_placement() {
  const Placement from_stage{begin_.pixel_size_um(), review_.profile.orientation};
  Rect planned;
  for (const wire::Field& field : begin_.plan()) planned = planned.joined(from_stage.place(field).rect);
  Rect bounds = planned;
  std::vector<Rect> placed;
  for (const wire::SpooledFrame& frame : frames_) {
    const Rect& rect = placed.emplace_back(from_stage.place(frame.field()).rect);
    if (planned.empty() || !planned.grown(ScanCanvas::kPlanTolerancePx).contains(rect)) bounds = bounds.joined(rect);
  }
  const bool was_guessed = course_.has_value();
  course_.reset();
  if (planned.empty() && !end_) {
    if (!review_.has_own_shading) course_ = guess_course(std::move(placed), ScanCanvas::kPlanTolerancePx);
    bounds = course_ ? course_->bounds : Rect{};
  }
  const bool is_cut_short =
      was_guessed && end_ && bounds.x == bounds_.x && bounds.y == bounds_.y && bounds_.contains(bounds);
  const bool changed = (bounds != bounds_ && !is_cut_short) || from_stage.orientation != placement_.orientation;
  bounds_ = bounds;
  placement_ = {from_stage.pixel_size_um, from_stage.orientation, bounds.x, bounds.y, placement_.shading};
  return changed;
}

void ScanJob::drop_canvas() {
  canvas_.reset();
  view_.place_anew(placement_, works_while_scanning() || end_);
}

void ScanJob::take_news() {
  const Inbox::News news = inbox_.news_since(frames_.size() + prescan_frames_.size());
  if (news.frames.empty() && news.end.has_value() == end_.has_value()) return;
  bool fits = true;
  for (const wire::SpooledFrame& frame : news.frames) {
    (frame.prescan() ? prescan_frames_ : frames_).push_back(frame);
    if (frame.prescan() && prescan_frames_.size() == begin_.prescan_frames()) read_prescan();
    fits = fits && (!canvas_ || (!frame.prescan() && canvas_->add(frame)));
  }
  end_ = news.end;
  if (update_placement() || !fits) drop_canvas();
}

void ScanJob::read_prescan() {
  const double pixel_um = begin_.prescan_pixel_size_um() != 0 ? begin_.prescan_pixel_size_um() : begin_.pixel_size_um();
  Placement optics{pixel_um};
  if (pixel_um == begin_.pixel_size_um()) optics.shading = correction_for(review_scan(inbox_.spool(), {}));
  Survey survey;
  for (const wire::SpooledFrame& frame : prescan_frames_) {
    const Image16 pixels = optics.read(inbox_.spool(), frame);
    WorkingImage working({pixels.rect, pixel_um}, networks_.finest_pixel_um(), folder_);
    working.add_whole(pixels);
    survey.add(working.survey());
  }
  if (const Levels levels = rounded_levels(fit_statistics(survey)); levels.has_signal)
    view_.set_prescan(*(prescan_ = levels));
  else
    notices_.emplace_back("The prescan showed no tissue, so the slide's own statistics were used.");
}

void ScanJob::review() {
  const bool was_own = review_.has_own_shading, had_shading = review_.profile.shading.has_value();
  review_ = review_scan(inbox_.spool(), frames_);
  has_reviewed_all_ = end_.has_value();
  next_review_frames_ = review_.matched_seams >= kSeamsToStopReviewing ? SIZE_MAX : 2 * frames_.size();
  for (const std::string& notice : review_.notices()) view_.add_notice(notice);
  if (review_.has_own_shading || was_own || had_shading != review_.profile.shading.has_value())
    placement_.shading = correction_for(review_);
  const bool changes_pixels = review_.has_own_shading != was_own || (review_.has_own_shading && end_);
  if (update_placement() || changes_pixels) drop_canvas();
}

void ScanJob::start_canvas() {
  SlideDescription slide{begin_.slide_id(),
                         begin_.channel_name(),
                         {{0, 0, bounds_.width, bounds_.height}, begin_.pixel_size_um()},
                         8 * bytes_per_pixel(begin_.bit_depth()),
                         begin_.synthetic(),
                         {begin_.notices().begin(), begin_.notices().end()}};
  slide.is_open_ended = course_.has_value();
  canvas_ = std::make_unique<ScanCanvas>(inbox_.spool(), placement_, std::move(slide), networks_, folder_);
  for (const wire::SpooledFrame& frame : frames_) std::ignore = canvas_->add(frame);  // no block is made yet
  // The prescan was read under the profile's shading, and says nothing about where the first tissue is.
  if (prescan_ && !review_.has_own_shading) canvas_->job().fix_normalisation({*prescan_}, "prescan");
}

bool ScanJob::is_prescan_belied() {
  if (!prescan_ || review_.has_own_shading || !has_reviewed_all_ || !canvas_->is_composed() ||
      std::exchange(has_checked_prescan_, true))
    return false;
  const Levels own = rounded_levels(fit_statistics(canvas_->job().image().survey()));
  const double width = own.white - own.background, gain = (prescan_->white - prescan_->background) / width;
  if (own.has_signal && std::max(gain, 1 / gain) < kPrescanGainTolerance &&
      std::abs(prescan_->background - own.background) < kPrescanOffsetTolerance * width)
    return false;
  notices_.emplace_back("The prescan's intensities were far from the scan's, so the slide's own statistics were used.");
  prescan_.reset();
  return true;
}

ScanJob::Outcome ScanJob::step(ThreadPool& pool, Progress& progress) {
  take_news();
  if (frames_.empty() && end_) throw Error("none of the slide's frames can be read from the spool");
  if (end_ ? !has_reviewed_all_ : frames_.size() >= next_review_frames_) review();
  if (frames_.empty() || !(end_ || works_while_scanning())) return Outcome::kWaiting;
  if (!canvas_) start_canvas();
  if (course_) canvas_->await(course_->ahead.moved(-bounds_.x, -bounds_.y));
  if (end_) canvas_->stop_waiting({0, 0, bounds_.width, bounds_.height});

  const Quota quota{kBlocksPerWorker * pool.workers()};
  const int composed = canvas_->compose(pool, quota);
  if (is_prescan_belied()) {
    drop_canvas();
    return Outcome::kWorked;
  }
  // Blocks that are already here will change the estimate, so work done before them would likely be wasted.
  if (composed == quota.tiles && !canvas_->job().is_normalisation_fixed()) return Outcome::kWorked;
  const uint64_t layout = view_.setting().layout;
  const auto listener = [&](const SlideAnalysis& analysis, int tile, bool is_final) {
    show(analysis, tile, is_final, layout);
  };
  if (canvas_->job().advance(pool, progress, listener) || composed > 0) return Outcome::kWorked;
  if (!end_) return Outcome::kWaiting;
  finish(pool, progress);
  return Outcome::kFinished;
}

void ScanJob::show(const SlideAnalysis& analysis, int tile, bool is_final, uint64_t layout) {
  LiveView::Origin origin{layout, 0, 0, is_final};
  const Rect rect = analysis.slide_rect(tile);
  for (const PlacedFrame& frame : canvas_->mosaic().layout().touching(rect))
    if (rect.contains(frame.rect.x + frame.rect.width / 2, frame.rect.y + frame.rect.height / 2))
      origin.analysed_frames.push_back(frame.index);
  view_.show(analysis, tile, origin);
}

std::vector<ScanRecord::Scene> ScanJob::scenes() const {
  std::map<std::string, ScanRecord::Scene> by_name;
  std::map<int, ScanRecord::Scene*> by_frame;
  for (const wire::SpooledFrame& frame : frames_) {
    const PlacedFrame placed = placement_.place(frame.field());
    ScanRecord::Scene& scene = *(by_frame[placed.index] = &by_name[frame.field().scene()]);
    scene.name = frame.field().scene();
    scene.bounds = scene.bounds.joined(placed.rect).intersection({0, 0, bounds_.width, bounds_.height});
  }
  view_.setting().picture->visit_cells([&](const CellMap::Mark& mark) {
    ScanRecord::Scene* scene = &by_name.begin()->second;
    // A nucleus that the scan's edge cuts may have its centre beyond it.
    for (int reach_px = 0; by_name.size() > 1 && reach_px <= 1024; reach_px = 4 * reach_px + 4) {
      const std::vector<PlacedFrame> near =
          canvas_->mosaic().layout().touching(Rect{mark.x, mark.y, 1, 1}.grown(reach_px));
      if (near.empty()) continue;
      scene = by_frame.at(near.front().index);
      break;
    }
    scene->counts.add(mark.cd3_positive, mark.cd8_positive);
  });
  std::vector<ScanRecord::Scene> found;
  found.reserve(by_name.size());
  for (const auto& [name, scene] : by_name) found.push_back(scene);
  return found;
}

void ScanJob::finish(ThreadPool& pool, Progress& progress) {
  SlideDescription& slide = canvas_->job().description();
  const double pixel_um = begin_.pixel_size_um();
  const ScanRecord& record = slide.scan.emplace(
      ScanRecord{begin_.scan_key(), static_cast<int>(frames_.size()), inbox_.missing_frames(), scenes(),
                 placement_.orientation, placement_.orientation.to_stage({bounds_.x * pixel_um, bounds_.y * pixel_um}),
                 review_.has_own_shading ? "estimated"
                 : placement_.shading    ? "profile"
                                         : "none",
                 canvas_->mosaic().seams()});
  if (slide.synthetic) slide.notices.emplace_back(kSyntheticNotice);
  if (!record.missing_frames.empty())
    slide.notices.push_back(text(record.missing_frames.size(), " frame(s) never arrived, the first being ",
                                 record.missing_frames.front().index,
                                 ". Their tissue is not counted; summary.json lists them."));
  if (record.seams.unmatched > record.seams.matched)
    slide.notices.emplace_back(
        "Most frames do not match where they should overlap, so the counts may be wrong. "
        "Check the pixel size and the positions.");
  for (const Warning& warning : quality_warnings(slide.name, view_.state().quality))
    slide.notices.push_back(warning.problem + ' ' + warning.remedy);
  for (const auto& notices : {review_.notices(), notices_})
    slide.notices.insert(slide.notices.end(), notices.begin(), notices.end());
  if (review_.overrules_orientation || review_.has_own_shading)
    canvas_->job().files().create("profile.json").append(profile_text(review_.profile));
  canvas_->job().finish(pool, progress);
}

}  // namespace scanstain
