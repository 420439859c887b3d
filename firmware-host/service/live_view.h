#pragma once

#include "calibration/frame_quality.h"
#include "firmware-host/health/pace.h"
#include "firmware-host/health/service_state.h"
#include "firmware-host/service/broadcast.h"
#include "firmware-host/service/live_picture.h"

namespace scanstain {

/// What subscribers and the console see of one slide: its status, its running counts, its areas and its picture. Any
/// thread may call any member.
class LiveView {
 public:
  LiveView(const Inbox& inbox, const Networks& networks, Path result_folder, Broadcast& broadcast);

  /// What a preview needs to know.
  struct Setting {
    uint64_t layout = 0;
    Placement placement{};
    std::optional<Levels> prescan;
    bool has_areas = false;  ///< Whether more than previews are made while the scan goes on.
    std::shared_ptr<LivePicture> picture;
  };
  Setting setting() const;
  /// Starts a new layout, with no cells. It comes before any other call.
  void place_anew(const Placement& placement, bool has_areas);
  void set_prescan(const Levels& levels);

  /// Where a tile of an analysis belongs, and what it is.
  struct Origin {
    uint64_t layout;
    int x = 0, y = 0;  ///< Of the analysed image, within the slide's.
    bool is_final = false;
    std::optional<int> preview_of_frame;
    std::vector<int> analysed_frames;
  };
  void show(const SlideAnalysis& analysis, int tile, const Origin& origin);
  bool is_watched() const { return broadcast_.wants_areas(inbox_.begin().slide_id()); }

  /// A retake cancels what was found in the frame that it replaces.
  void note_frame(const wire::Field& field, const FrameQuality& quality);
  void note_caught_up();
  void note_looked_at() const { looked_at_ = Clock::now(); }
  /// Whether a console shows this slide, and the analysis has time to spare.
  bool would_show_preview() const;

  /// Each of these sends the status. After `conclude` it no longer changes.
  void announce();
  void add_notice(const std::string& notice);
  void set_failure(const std::string& cause);  ///< Empty when work goes on.
  void conclude(const wire::Status& last);

  wire::Status status() const;
  SlideState state() const;
  /// Gives a new subscriber the status, in order with later ones.
  void greet(Subscription& subscription) const;

  struct FrameMark {
    Rect rect;
    const char* state;  ///< expected, missing, waiting, analysed, blurred or saturated.
  };
  std::vector<FrameMark> frames() const;
  const CellThresholds& thresholds() const { return networks_.stain.model().cell_thresholds; }

 private:
  wire::Status status_while_locked() const;

  const Inbox& inbox_;
  const Networks& networks_;
  const Path result_folder_;
  Broadcast& broadcast_;
  mutable std::atomic<Clock::time_point> looked_at_;
  mutable std::mutex mutex_;
  Setting setting_;
  std::map<int, std::pair<wire::Field, FrameQuality>> frames_;
  FrameLayout judged_frames_;  // as the stage has them
  std::set<int> analysed_frames_, finalised_frames_;
  Pace pace_;
  bool is_provisional_ = false;
  std::vector<std::string> notices_;
  std::string failure_;
  std::optional<wire::Status> last_;
};

SlideState finished_state(const std::string& slide_id, const Path& result_folder, const StoredSummary& summary);

}  // namespace scanstain
