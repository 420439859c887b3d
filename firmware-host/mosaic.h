#pragma once

#include "calibration/seam.h"
#include "calibration/stage_geometry.h"
#include "common/thread_pool.h"

namespace scanstain {

/// Joins frames into one image. Each pixel comes from one frame, so nothing is blurred. A frame's middle stays where
/// the stage put it; across an overlap both frames are bent until they meet, so nothing is shown twice or left out.
/// A region depends only on the frames that touch it, and not on their order.
class Mosaic {
 public:
  /// Without `registers_seams`, positions are taken as exact.
  Mosaic(FrameReader reader, double pixel_size_um, bool registers_seams)
      : reader_(std::move(reader)), pixel_size_um_(pixel_size_um), registers_seams_(registers_seams) {}

  void add(const PlacedFrame& frame) { layout_.add(frame); }
  const FrameLayout& layout() const { return layout_; }

  /// Registers the seams that these regions need.
  void prepare(const std::vector<Rect>& regions, ThreadPool& pool);
  /// A prepared region; zero where there is no frame. Threads may call this at once.
  Image16 compose(const Rect& region) const;
  const SeamTally& seams() const { return tally_; }

 private:
  /// A rectangle that the same frames cover throughout.
  struct Zone {
    Rect rect;
    std::vector<PlacedFrame> frames;
  };

  std::vector<Zone> zones(const Rect& region) const;
  void compose_overlap(const Zone& zone, Image16& image) const;

  FrameReader reader_;
  double pixel_size_um_;
  bool registers_seams_;
  FrameLayout layout_;
  std::map<std::pair<int, int>, Seam> seams_;  // by the frames' indices, the lower first
  SeamTally tally_;
};

}  // namespace scanstain
