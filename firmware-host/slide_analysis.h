#pragma once

#include "firmware-host/nucleus_set.h"
#include "firmware-host/virtual_stain.h"
#include "io/cell_tables.h"

namespace scanstain {

/// The two networks that a slide needs, ready for any number of slides.
struct Networks {
  NetworkRunner stain, nuclei;

  /// Throws if a model is of the wrong kind.
  Networks(Model stain_model, Model nucleus_model, const EngineOptions& options, Progress& progress);
  double finest_pixel_um() const { return std::min(stain.model().pixel_size_um, nuclei.model().pixel_size_um); }
};

/// Returns the model, or throws if it is not of that kind. `option` is how the user chose it.
Model checked_kind(Model model, ModelKind kind, const char* option);

/// Everything that follows from a complete working image: statistics, tissue, virtual stains and cells.
class SlideAnalysis {
 public:
  SlideAnalysis(NormalisedImage nuclear_image, Networks& networks, const Path& scratch_folder, ThreadPool& pool,
                Progress& progress);

  /// Measures and classifies one of `nuclei`'s tiles. Any thread may call this.
  std::vector<Cell> cells(int tile) const;

  const NormalisedImage nuclear;
  const VirtualStain stains;
  const NucleusSet nuclei;

 private:
  CellThresholds thresholds_;
};

}  // namespace scanstain
