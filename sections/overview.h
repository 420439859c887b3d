#pragma once

#include "common/progress.h"
#include "io/slide_input.h"

namespace scanstain {

/// A whole section, small, in a form that hardly depends on its stain: 0 for glass, and towards 1 for dense tissue.
struct Overview {
  ImageF density;
  int step_px;  ///< Slide pixels for each of its own.
  std::optional<double> slide_pixel_um;
};

/// From the green of a brightfield picture, which every common stain absorbs, or from the nuclear channel.
Overview read_overview(const SlideFile& file, int scene_index, const ReadChoices& choices, ThreadPool& pool,
                       Progress& progress);

/// Close to a Gaussian, with zeros outside.
ImageF blurred(ImageF image, double sigma_px);

}  // namespace scanstain
