#pragma once

#include <deque>

#include "common/progress.h"
#include "common/thread_pool.h"
#include "io/scratch_plane.h"
#include "io/slide.h"
#include "io/tiff_writer.h"

namespace scanstain {

/// Writes a pyramidal OME-TIFF from full-size tiles that arrive in any order from any thread. A smaller tile is
/// written as soon as the four below it are in; until then its parts wait on disk.
class PyramidWriter {
 public:
  static constexpr int kTilePx = TiffWriter::kTilePx;

  static int level_count(const SlideInfo& info);

  /// `colours` are 0xRRGGBB. `trim` may make the longer side shorter by a factor of up to `slack`, a power of two.
  PyramidWriter(File& file, const SlideInfo& info, const std::vector<uint32_t>& colours, const Path& scratch_folder,
                int slack = 1);

  /// `image` must consist of whole tiles, cut only by the slide's edge. Each is written once.
  void write(int channel, const Image16& image);
  void write_black(int channel, const Rect& region);
  /// Cuts the image short on the right or at the bottom, before any tile on the new edge is written.
  void trim(const SlideInfo& info);
  void finish() { tiff_.finish(); }

  /// The largest level with no side above 1024 pixels, once the channel is complete.
  const Image16& overview(int channel) const { return overviews_[channel]; }
  /// Slide pixels for each of the overview's.
  int overview_step() const { return 1 << overview_level_; }

 private:
  struct Level {
    ScratchPlane parts;
    Image<uint8_t> arrived;  // for each tile
    Level(const Path& folder, const Rect& tiles) : parts(folder), arrived(tiles) {}
  };

  /// An empty `tile` is black.
  void write_tile(int channel, int level, int column, int row, const Image16& tile);

  std::vector<uint32_t> colours_;
  int overview_level_;
  TiffWriter tiff_;
  std::mutex mutex_;
  std::deque<Level> pending_;  // [level - 1][channel]
  std::vector<Image16> overviews_;
};

/// Writes every channel of a slide in that way, described by `info`. `inputs` are files that must not be replaced.
void save_slide(const Slide& slide, const SlideInfo& info, const Path& path, const std::vector<Path>& inputs,
                ThreadPool& pool, Progress& progress);

}  // namespace scanstain
