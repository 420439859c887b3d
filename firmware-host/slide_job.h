#pragma once

#include "firmware-host/census.h"
#include "firmware-host/slide_analysis.h"
#include "io/output_files.h"
#include "io/pyramid_writer.h"

namespace scanstain {

/// What is known of a slide before its pixels arrive.
struct SlideDescription {
  std::string name, channel_name;
  SlideGrid grid;
  int bits = 16;
  bool synthetic = false;
  std::vector<std::string> notices;
};

/// One slide, from blocks of nuclear pixels to a finished result folder. Blocks may arrive in any order and from any
/// thread; the results are the same. Destroying an unfinished job removes all that it wrote.
class SlideJob {
 public:
  /// `inputs` are files that the results must not replace.
  SlideJob(SlideDescription slide, Networks& networks, const Path& folder, std::vector<Path> inputs = {});

  int block_count() const { return working_.block_count(); }
  Rect block_rect(int index) const { return working_.block_rect(index); }
  /// `block.rect` must be a `block_rect`, and each is added once.
  void add_block(const Image16& block);
  void add_slide(const Slide& slide, int channel, ThreadPool& pool, Progress& progress);

  /// Call once every block is in.
  Census finish(ThreadPool& pool, Progress& progress);

 private:
  void write_virtual_channels(const VirtualStain& stains, ThreadPool& pool, Progress& progress);
  Census write_cells(const SlideAnalysis& analysis, ThreadPool& pool, Progress& progress);

  SlideDescription slide_;
  Networks& networks_;
  OutputFiles files_;
  PyramidWriter pyramid_;
  WorkingImage working_;
};

}  // namespace scanstain
