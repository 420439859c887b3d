#pragma once

#include <set>

#include "firmware-host/service/broadcast.h"
#include "firmware-host/service/inbox.h"
#include "firmware-host/service/placement.h"
#include "firmware-host/service/running_cells.h"
#include "firmware-host/slide_analysis.h"
#include "firmware-host/summary.h"

namespace scanstain {

/// What subscribers see of one slide: its status, its running counts and its areas. Any thread may call any member.
class LiveView {
 public:
  LiveView(const Inbox& inbox, const Path& result_folder, Broadcast& broadcast);

  /// What a preview needs to know.
  struct Setting {
    uint64_t layout = 0;
    Placement placement{};
    std::optional<Levels> prescan;
    bool has_areas = false;  ///< Whether more than previews are made while the scan goes on.
  };
  Setting setting() const;
  /// Starts a new layout, with no cells.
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
  void visit_cells(const std::function<void(const RunningCells::Mark&)>& visit) const;

  /// Each of these sends the status. After `conclude` it no longer changes.
  void announce();
  void add_notice(const std::string& notice);
  void set_failure(const std::string& cause);  ///< Empty when work goes on.
  void conclude(const wire::Status& last);

  wire::Status status() const;
  /// Gives a new subscriber the status, in order with later ones.
  void greet(Subscription& subscription) const;

 private:
  wire::Status status_while_locked() const;

  const Inbox& inbox_;
  const std::string result_folder_;
  Broadcast& broadcast_;
  mutable std::mutex mutex_;
  Setting setting_;
  RunningCells cells_;
  std::set<int> analysed_frames_;
  bool is_provisional_ = false;
  std::vector<std::string> notices_;
  std::string failure_;
  std::optional<wire::Status> last_;
};

wire::Status finished_status(const std::string& slide_id, const Path& result_folder, const StoredSummary& summary);

}  // namespace scanstain
