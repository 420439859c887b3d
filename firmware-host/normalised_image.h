#pragma once

#include "firmware-host/working_image.h"
#include "model/model.h"

namespace scanstain {

/// The cores of a network's windows on one slide, in the model's pixels.
struct CoreGrid {
  int origin_x, origin_y, step_px;
  Shift remainder;  ///< What whole pixels leave of the way to the point that the grid is tied to.

  Rect core(int column, int row) const {
    return {origin_x + column * step_px, origin_y + row * step_px, step_px, step_px};
  }
  /// Columns and rows of the cores that `rect` touches.
  Rect touching(const Rect& rect) const {
    return Rect{rect.x - origin_x, rect.y - origin_y, rect.width, rect.height}.tiles(step_px);
  }
};

/// A working image with the statistics, the gate and the grid under which the networks see it.
class NormalisedImage {
 public:
  NormalisedImage(const WorkingImage& working, const SlideStatistics& fitted);
  explicit NormalisedImage(const WorkingImage& working) : NormalisedImage(working, fit_statistics(working.survey())) {}

  /// Raw intensities. Beyond the slide they are the background, as on glass.
  ImageF sample(const Rect& rect, double pixel_size_um, Shift shift = {}) const {
    return image.sample(rect, pixel_size_um, statistics.background, shift);
  }

  /// A strided network answers a little differently when its input moves by a pixel. So the grid is tied to the
  /// tissue, not to the image's corner, and a margin of glass does not change a cell's call.
  CoreGrid core_grid(const Model& model) const;

  const WorkingImage& image;
  SlideStatistics statistics;
  TissueGate gate;

 private:
  /// The first pixel of tissue, in raster order, that reaches half of the range. A scan meets it early.
  std::pair<int, int> find_anchor() const;

  std::pair<int, int> anchor_;  // in the working image's pixels
};

}  // namespace scanstain
