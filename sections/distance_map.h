#pragma once

#include "common/image.h"

namespace scanstain {

/// From each pixel's centre to that of the nearest one that is not 0, exactly; infinite if there is none.
ImageF distance_map(const Image<uint8_t>& marks);

}  // namespace scanstain
