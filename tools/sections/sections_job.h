#pragma once

#include "firmware-host/backend_choice.h"
#include "sections/analysis.h"

namespace scanstain {

/// What the user asked of `scanstain sections analyse`.
struct SectionsJob {
  std::vector<SectionChoices> sections;
  std::vector<Path> structures;  ///< For each section; empty to find its glomeruli.
  Path vectors, model, matches, truth;
  std::string reference, structure_class;
  MatchSettings matching{300};
  double neighbourhood_um = kPaperNeighbourhoodUm, centroid_diameter_um = 150;
  bool are_aligned = false;
  EngineOptions engine;
};

/// Opens every file before any long work.
Analysis analyse_sections(const SectionsJob& job, const Path& scratch_folder, Progress& progress);
/// Writes all of the outputs or none, and returns the number of matches.
size_t write_analysis(const SectionsJob& job, const Path& folder, Progress& progress);

/// An 8-bit channel for each marker, with 255 on its cells; or, with `as_amounts`, a 16-bit channel for each stain in
/// ten-thousandths of an optical density. Returns the share of the scanned area that each marker covers.
Json write_cell_image(const SectionChoices& choices, const Path& vectors, bool as_amounts, const Path& output,
                      Progress& progress);

/// By the output's extension: GeoJSON, a table of centres, or else a label image. Returns their number.
size_t write_glomeruli(const SectionChoices& choices, std::optional<double> diameter_px, const Path& model,
                       const EngineOptions& engine, const Path& output, Progress& progress);

}  // namespace scanstain
