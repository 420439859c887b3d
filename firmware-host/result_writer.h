#pragma once

#include "firmware-host/region_census.h"
#include "firmware-host/slide_analysis.h"
#include "firmware-host/slide_description.h"
#include "io/output_files.h"
#include "io/pyramid_writer.h"

namespace scanstain {

constexpr const char *kStainImageName = "stain.ome.tif", *kLabelImageName = "cell-labels.ome.tif",
                     *kRegionTableName = "region-counts.csv", *kQualityTableName = "quality.csv";

/// Writes the image and the cells' files as their parts become known.
class ResultWriter {
 public:
  ResultWriter(OutputFiles& files, const SlideDescription& slide);

  /// Any thread may call these two, once for each block.
  void write_nuclear(const Image16& block);
  void write_empty_nuclear(const Rect& block);

  /// As `SlideJob::trim`.
  void trim(const SlideDescription& slide);

  /// Writes what the analysis has finished; it must be the same one in every call. Returns whether it found work.
  bool advance(const SlideAnalysis& analysis, ThreadPool& pool, Progress& progress, Quota quota);
  /// Call once everything is written.
  const Census& finish(const SlideAnalysis& analysis, ThreadPool& pool, Progress& progress);
  const RegionCensus& regions() const { return regions_; }
  bool outlines_only_t_cells() const { return outlines_.has_only_t_cells(); }
  const PyramidWriter& pyramid() const { return pyramid_; }

 private:
  bool write_virtual_channels(const VirtualStain& stains, ThreadPool& pool, Progress& progress, Quota quota);
  bool write_cells(const SlideAnalysis& analysis, ThreadPool& pool, Progress& progress, Quota quota);

  SlideGrid slide_;
  SlideInfo info_;
  RegionCensus regions_;
  PyramidWriter pyramid_;
  File& csv_;
  OutlineFiles outlines_;
  File* labels_;
  Backlog virtual_tiles_;
  int next_cell_tile_ = 0;
  Census census_;
};

}  // namespace scanstain
