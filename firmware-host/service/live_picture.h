#pragma once

#include <deque>
#include <set>

#include "firmware-host/mosaic.h"
#include "firmware-host/pictures/atlas.h"
#include "firmware-host/service/inbox.h"
#include "firmware-host/service/placement.h"
#include "firmware-host/slide_analysis.h"

namespace scanstain {

/// The results so far of a slide under one placement. Pixels are kept at about a micrometre; closer than that, the
/// nuclear channel comes from the spool when it is asked for.
class LivePicture final : public SlidePicture {
 public:
  LivePicture(const Inbox& inbox, Placement placement, const Path& scratch_folder);

  /// Replaces what was there. `rect` counts from the analysed image's corner, which is at (x, y) in the slide.
  void paint(const SlideAnalysis& analysis, const Rect& rect, int x, int y, std::span<const Cell> cells);
  /// The pixel of `rect` that stands for a cell.
  static std::pair<int, int> home_of(const Cell& cell, const Rect& rect);

  Counts counts() const;
  double tissue_mm2() const;
  void visit_cells(const std::function<void(const CellMap::Mark&)>& visit) const;

  struct Changes {
    uint64_t version;
    std::optional<std::vector<Rect>> rects;  ///< Empty if they are too long ago to list.
  };
  Changes changes_since(uint64_t version) const;

  int level_count() const override { return atlas_level_ + Atlas::kLevels; }
  Planes read(int level, const Rect& rect) const override;
  std::string cell_features(const Rect& rect) const override;
  CellMap::Density density() const override;

 private:
  void paint_pixels(const SlideAnalysis& analysis, const Rect& rect, int x, int y);
  Image16 read_frames(const Rect& rect) const;

  const Inbox& inbox_;
  const Placement placement_;
  const int atlas_level_, tissue_step_px_;
  Atlas atlas_;
  File cell_records_;

  mutable std::mutex mutex_;  // guards these
  CellMap cells_;
  std::set<std::pair<int, int>> tissue_points_;  // of a lattice
  std::optional<IntensityRange> range_;
  std::deque<Rect> changes_;
  uint64_t version_ = 0;

  mutable std::mutex frames_mutex_;  // guards these
  mutable std::map<int, wire::SpooledFrame> frames_;
  mutable size_t seen_frames_ = 0;
  mutable Mosaic mosaic_;
};

}  // namespace scanstain
