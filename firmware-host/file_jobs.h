#pragma once

#include "firmware-host/slide_job.h"

// The pipeline on slide files.
namespace scanstain {

/// What the user said about an input. Empty fields are taken from the file.
struct InputChoices {
  Path path;
  std::string channel;
  std::optional<double> pixel_size_um;
  std::optional<double> nucleus_diameter_px;  ///< Stands in for the pixel size when segmenting.
};

/// An open slide with its nuclear channel and pixel size settled.
struct SlideInput {
  Path path;
  std::unique_ptr<Slide> slide;
  int channel;
  SlideDescription description;

  explicit SlideInput(const InputChoices& choices);
};

Census stain_file(const SlideInput& input, Networks& networks, const Path& folder, ThreadPool& pool, Progress& progress,
                  const std::optional<Normalisation>& given = {});

/// The pixel size at which nuclei `diameter_px` wide reach the model at the size it knows best.
double pixel_size_for_diameter_um(const Model& model, double diameter_px);

/// Writes a label image on the input's grid, and returns the number of nuclei.
int64_t segment_file(const InputChoices& choices, Model model, const EngineOptions& options, const Path& output,
                     Progress& progress);

}  // namespace scanstain
