#pragma once

#include "firmware-host/result_writer.h"

namespace scanstain {

/// One slide, from blocks of nuclear pixels to a finished result folder. Blocks may arrive in any order and from any
/// thread, and `advance` may be called between them or never; the results are the same. Destroying an unfinished job
/// removes all that it wrote.
class SlideJob {
 public:
  /// Shown each tile of cells, from the workers. If the normalisation changes, tiles are shown again.
  using Listener = std::function<void(const SlideAnalysis& analysis, int tile, bool is_final)>;

  /// `inputs` are files that the results must not replace.
  SlideJob(SlideDescription slide, Networks& networks, const Path& folder, std::vector<Path> inputs = {});

  const WorkingImage& image() const { return working_; }
  /// `block.rect` must be one of the image's blocks, and each is added once.
  void add_block(const Image16& block);
  void add_empty_block(const Rect& block);
  void add_slide(const Slide& slide, int channel, ThreadPool& pool, Progress& progress);

  /// Cuts an open-ended slide to its true size, before any block on its new edge is added. The results are those of a
  /// job that had this size from the start.
  void trim(const Rect& bounds);

  /// Uses this in place of the slide's own, so that results are final at once. `source` goes in the summary.
  void fix_normalisation(const Normalisation& normalisation, std::string source);
  bool is_normalisation_fixed() const { return fixed_.has_value(); }

  /// Does a short round of what the blocks so far allow; none may be added meanwhile. Until the normalisation is
  /// fixed or all blocks are in, it works with an estimate. Returns whether it found work.
  bool advance(ThreadPool& pool, Progress& progress, const Listener& listener);

  /// Notices and the record of the scan may be added until `finish`, and so may other files.
  SlideDescription& description() { return slide_; }
  OutputFiles& files() { return files_; }
  /// Call once every block is in.
  Census finish(ThreadPool& pool, Progress& progress);

 private:
  void update_normalisation();
  void select_analysis(Normalisation normalisation);

  SlideDescription slide_;
  Networks& networks_;
  OutputFiles files_;
  ResultWriter results_;
  WorkingImage working_;
  std::list<SlideAnalysis> analyses_;  // the current one first; an estimate may well return to the others
  std::optional<Backlog> not_shown_;
  std::optional<Normalisation> fixed_;
  std::string normalisation_source_;
  int estimated_from_blocks_ = 0;
};

}  // namespace scanstain
