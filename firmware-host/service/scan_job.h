#pragma once

#include "firmware-host/service/live_view.h"
#include "firmware-host/service/scan_canvas.h"
#include "firmware-host/service/scan_course.h"
#include "firmware-host/service/scan_review.h"

namespace scanstain {

/// One slide, from the frames in its inbox to a finished result folder. It keeps nothing that it cannot work out
/// again from the spool: when a frame or the overlaps belie what it has assumed, it starts a new canvas, and after a
/// crash a new job does the same. For one thread at a time.
class ScanJob {
 public:
  /// `notices` go in the results.
  ScanJob(const Inbox& inbox, LiveView& view, Networks& networks, Path folder, std::vector<std::string> notices);

  enum class Outcome { kWaiting, kWorked, kFinished };
  /// Does a short round of work.
  Outcome step(ThreadPool& pool, Progress& progress);

 private:
  void take_news();
  void read_prescan();
  void review();
  /// Brings the placement in line with the review and the frames. Returns whether the canvas no longer fits.
  bool update_placement();
  bool works_while_scanning() const { return (!begin_.plan().empty() || course_) && !review_.has_own_shading; }
  void start_canvas();
  void drop_canvas();
  bool is_prescan_belied();
  void show(const SlideAnalysis& analysis, int tile, bool is_final, uint64_t layout);
  void finish(ThreadPool& pool, Progress& progress);
  std::vector<ScanRecord::Scene> scenes() const;

  const Inbox& inbox_;
  const wire::Begin& begin_;
  LiveView& view_;
  Networks& networks_;
  const Path folder_;

  std::vector<wire::SpooledFrame> frames_, prescan_frames_;
  std::optional<wire::End> end_;
  std::optional<Levels> prescan_;
  bool has_checked_prescan_ = false;
  std::vector<std::string> notices_;

  ScanReview review_;
  size_t next_review_frames_ = 8;
  bool has_reviewed_all_ = false;
  Placement placement_{};
  Rect bounds_;  // of the image, from the stage's origin
  std::optional<ScanCourse> course_;
  std::unique_ptr<ScanCanvas> canvas_;
};

}  // namespace scanstain
