#pragma once

#include "io/readers/tiff_file.h"

namespace scanstain {

/// One directory's pixels. Throws unless they are of a supported kind, within the limits, and all in the file.
/// `following` counts planes of the same size that lie uncompressed straight after them, with no directory of their
/// own.
std::shared_ptr<const Plane> open_tiff_plane(const std::shared_ptr<const TiffFile>& tiff, uint64_t directory_offset,
                                             int following = 0);

/// The size, and the pixel size that the resolution tags give.
SlideInfo describe_page(const TiffDirectory& page);

}  // namespace scanstain
