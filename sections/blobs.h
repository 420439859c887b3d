#pragma once

#include <mutex>

#include "common/polygons.h"

// Connected components, of images that are seen a part at a time. Memory follows their outlines, not their areas.
namespace scanstain {

/// The pixels [left, right) of a row.
struct Run {
  int y, left, right, label;
};

/// Pixels of one label that touch by their sides.
struct Blob {
  std::vector<Run> runs;  ///< In raster order.

  int label() const { return runs.front().label; }
  /// The outer border, so holes are closed. It follows the pixels' edges or, if `is_smooth`, joins their middles.
  Ring outline(bool is_smooth) const;
};

class BlobFinder {
 public:
  static constexpr size_t kMostRuns = 20'000'000;

  /// 0 is the background. Parts must not overlap, and may come in any order from any thread. Throws past the limit.
  void add(const Image16& labels);
  /// In raster order of their first pixels.
  std::vector<Blob> finish();

 private:
  std::mutex mutex_;
  std::vector<Run> runs_;
};

}  // namespace scanstain
