#pragma once

#include <functional>

#include "calibration/tissue_gate.h"
#include "common/progress.h"
#include "common/resample.h"
#include "common/thread_pool.h"
#include "firmware-host/slide_grid.h"
#include "io/scratch_plane.h"
#include "io/slide.h"

namespace scanstain {

/// One channel of a slide as the networks need it: binned as far as they allow, kept on disk, and surveyed. It is
/// filled block by block, and nothing that it gives depends on the order of the blocks.
class WorkingImage {
 public:
  static constexpr int kBlockPx = kSweepBlockPx;

  WorkingImage(const SlideGrid& slide, double finest_model_um, const Path& scratch_folder);

  const SlideGrid& slide() const { return slide_; }
  double pixel_size_um() const { return slide_.pixel_size_um * binning_; }
  int block_count() const { return slide_.bounds.tile_count(kBlockPx); }
  Rect block_rect(int index) const { return slide_.bounds.tile(index, kBlockPx); }

  /// `block.rect` must be a `block_rect`, and each is added once. Any thread may call this.
  void add_block(const Image16& block);
  /// The same as adding a block of zeros.
  void add_empty_block(const Rect& block);
  /// Adds every block at once. What `image` has beyond the slide is context for the networks.
  void add_whole(const Image16& image);
  /// Adds every block of a file, and shows each to `also`.
  void add_slide(const Slide& slide, int channel, ThreadPool& pool, Progress& progress,
                 const std::function<void(const Image16&)>& also = {});

  /// As `SlideJob::trim`.
  void trim(const Rect& bounds);

  /// These describe the blocks added so far. Call them while none is being added.
  int added_block_count() const { return static_cast<int>(std::count(added_.pixels.begin(), added_.pixels.end(), 1)); }
  bool has_blocks(const Rect& rect, double pixel_size_um) const;
  Survey survey() const;
  TissueGate gate(const Levels& levels) const { return {patches_, patch_px_ * pixel_size_um(), levels}; }
  /// `rect` on a grid of `pixel_size_um`, moved by `shift` of its own pixels, with `outside` beyond the slide.
  ImageF sample(const Rect& rect, double pixel_size_um, double outside, Shift shift = {}) const;
  /// On its own grid, with zeros beyond the slide.
  Image16 stored(const Rect& rect) const { return pixels_.read(rect.intersection(stored_)).cropped(rect); }

 private:
  void survey_pixels(const Image16& binned);

  SlideGrid slide_;
  int binning_, patch_px_;
  Rect stored_;
  Image<uint8_t> added_;  // for each block
  ScratchPlane pixels_;
  Image<Patch> patches_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Survey>> idle_surveys_;  // one for each thread that has been adding at once
};

}  // namespace scanstain
