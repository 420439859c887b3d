#pragma once

#include <memory>

#include "calibration/levels.h"
#include "calibration/shading.h"
#include "firmware-host/service/admission.h"
#include "io/spool.h"

namespace scanstain {

/// How a slide's raw frames become parts of its image.
struct Placement {
  double pixel_size_um;
  Orientation orientation;
  int origin_x = 0, origin_y = 0;  ///< The image's corner, in pixels from the stage's origin.
  std::shared_ptr<const ShadingCorrection> shading;

  PlacedFrame place(const wire::Field& field) const {
    const FramePosition position = position_of(field);
    return {position.index, position.placed(orientation, pixel_size_um).moved(-origin_x, -origin_y)};
  }

  /// A part of a frame with its shading corrected. It counts from the frame's corner.
  Image16 read(const Spool& spool, const wire::SpooledFrame& frame, const Rect& part) const {
    const FramePosition position = position_of(frame.field());
    Image16 image = spool.read(position.index, frame.prescan(), part);
    if (shading && shading->suits(position.width, position.height))
      shading->apply(image, brightest_value(spool.slide().begin().bit_depth()));
    return image;
  }
  Image16 read(const Spool& spool, const wire::SpooledFrame& frame) const {
    const FramePosition position = position_of(frame.field());
    return read(spool, frame, {0, 0, position.width, position.height});
  }
};

}  // namespace scanstain
