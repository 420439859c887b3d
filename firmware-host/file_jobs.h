#pragma once

#include "firmware-host/slide_job.h"
#include "io/slide_input.h"

// The pipeline on slide files.
namespace scanstain {

/// With a normalisation that is `given`, and otherwise the slide's own.
Census stain_file(const SlideInput& input, ResultChoices results, Networks& networks, const Path& folder,
                  ThreadPool& pool, Progress& progress, const std::optional<Normalisation>& given = {});

/// The pixel size at which nuclei `diameter_px` wide reach the model at the size it knows best.
double pixel_size_for_diameter_um(const Model& model, double diameter_px);

/// Writes a label image on the input's grid, and returns the number of nuclei. A typical nucleus's `diameter_px` stands
/// in for the pixel size.
int64_t segment_file(const SlideInput& input, std::optional<double> diameter_px, Model model,
                     const EngineOptions& options, const Path& output, Progress& progress);

}  // namespace scanstain
