#pragma once

#include "firmware-host/mosaic.h"
#include "firmware-host/service/placement.h"
#include "firmware-host/slide_job.h"

namespace scanstain {

/// Turns frames under one placement into the blocks of a job, each as soon as no planned frame can still touch it.
class ScanCanvas {
 public:
  /// How far a frame may be from its planned place without making work be redone. By as much, the image may cut the
  /// outermost frames.
  static constexpr int kPlanTolerancePx = 32;

  /// `slide.grid` is the image that the placement leads to.
  ScanCanvas(const Spool& spool, Placement placement, SlideDescription slide, Networks& networks, const Path& folder);

  /// False if the frame touches a block that is already made, so that this canvas is of no more use.
  [[nodiscard]] bool add(const wire::SpooledFrame& frame);
  /// Blocks that touch this wait too.
  void await(const Rect& ahead) { ahead_ = ahead; }
  /// No more frames will come. `bounds` are the image's, which an open-ended one learns only now.
  void stop_waiting(const Rect& bounds);

  /// Makes some of the blocks that are ready, and returns how many had frames.
  int compose(ThreadPool& pool, Quota quota);
  bool is_composed() const { return blocks_.empty(); }

  const Mosaic& mosaic() const { return mosaic_; }
  SlideJob& job() { return job_; }

 private:
  const Spool& spool_;
  const Placement placement_;
  std::map<int, wire::SpooledFrame> frames_;
  std::map<int, PlacedFrame> plan_;  // grown by the tolerance
  std::optional<FrameLayout> awaited_;
  Rect ahead_;
  Mosaic mosaic_;
  SlideJob job_;
  Backlog blocks_;
};

}  // namespace scanstain
