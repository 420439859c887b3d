#pragma once

#include "firmware-host/nucleus_set.h"
#include "firmware-host/slide_quality.h"
#include "firmware-host/virtual_stain.h"
#include "io/cell_tables.h"

namespace scanstain {

/// The two networks that a slide needs, ready for any number of slides.
struct Networks {
  NetworkRunner stain, nuclei;

  /// Throws if a model is of the wrong kind.
  Networks(Model stain_model, Model nucleus_model, const EngineOptions& options, Progress& progress,
           const std::optional<SlideGrid>& only_view = {});
  double finest_pixel_um() const { return std::min(stain.model().pixel_size_um, nuclei.model().pixel_size_um); }
};

/// Returns the model, or throws if it is not of that kind. `option` is how the user chose it.
Model checked_kind(Model model, ModelKind kind, const char* option);

/// Everything that follows from a working image under one normalisation: tissue, virtual stains and cells. It keeps
/// pace with the image, and its results do not depend on when blocks arrived.
class SlideAnalysis {
 public:
  SlideAnalysis(const NormalisedImage& nuclear_image, Networks& networks, const Path& scratch_folder);

  /// Runs the networks where the blocks allow. The quota is in staining windows. Returns whether it found work.
  bool advance(ThreadPool& pool, Progress& progress, Quota quota = {});

  /// These take one of `nuclei`'s tiles. Any thread may call them, but not during `advance`.
  bool is_measurable(int tile) const;
  /// Measures and classifies. Ids are 0 until the tile's first is known.
  std::vector<Cell> cells(int tile) const;
  TileQuality quality(int tile) const;
  /// On the slide's grid. The tiles' rectangles cover the slide once.
  Rect slide_rect(int tile) const;

  const NormalisedImage nuclear;
  VirtualStain stains;
  NucleusSet nuclei;

 private:
  CellThresholds thresholds_;
};

}  // namespace scanstain
