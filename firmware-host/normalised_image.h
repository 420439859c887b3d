#pragma once

#include "common/backlog.h"
#include "firmware-host/network_runner.h"
#include "firmware-host/working_image.h"

namespace scanstain {

/// All that the results at one place take from the rest of the slide.
struct Normalisation {
  Levels levels;
  /// A strided network answers a little differently when its input moves by a pixel. So the windows are tied to this
  /// pixel of the working image, and a margin of glass does not change a cell's call.
  int anchor_x = 0, anchor_y = 0;

  bool operator==(const Normalisation&) const = default;
};

/// From the blocks added so far. The anchor is the first pixel of tissue, in raster order, that reaches half of the
/// range.
Normalisation own_normalisation(const WorkingImage& image);

/// The cores of a network's windows on one slide, in the model's pixels.
struct CoreGrid {
  Rect first;       ///< The core in column 0 and row 0.
  Shift remainder;  ///< What whole pixels leave of the way to the anchor.

  Rect core(TileIndex tile) const { return first.moved(tile.column * first.width, tile.row * first.height); }
  /// Columns and rows of the cores that `rect` touches.
  Rect touching(const Rect& rect) const { return rect.moved(-first.x, -first.y).tiles(first.width, first.height); }
};

/// A working image under one normalisation. It is a light view, and follows the image as that fills in.
class NormalisedImage {
 public:
  NormalisedImage(const WorkingImage& working, const Normalisation& chosen)
      : image(working), normalisation(chosen), gate(working.gate(chosen.levels)) {}
  explicit NormalisedImage(const WorkingImage& working) : NormalisedImage(working, own_normalisation(working)) {}

  /// Raw intensities. Beyond the slide they are the background, as on glass.
  ImageF sample(const Rect& rect, double pixel_size_um, Shift shift = {}) const {
    return image.sample(rect, pixel_size_um, normalisation.levels.background, shift);
  }
  /// Whether no block that is yet to come can change the samples or the gate within `rect`.
  bool is_known(const Rect& rect, double pixel_size_um) const {
    return image.has_blocks(rect.grown(ceil_int(gate.patch_side_um() / pixel_size_um) + 2), pixel_size_um);
  }
  IntensityRange range(const Model& model) const { return normalisation.levels.range(model.range_rule); }
  CoreGrid core_grid(const NetworkRunner& runner) const;

  const WorkingImage& image;
  const Normalisation normalisation;
  const TissueGate gate;
};

}  // namespace scanstain
