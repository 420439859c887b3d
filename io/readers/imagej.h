#pragma once

#include "io/readers/tiff_file.h"

namespace scanstain {

/// The stack that ImageJ's description and labels give to a TIFF's pages.
StoredScene describe_imagej(const std::shared_ptr<const TiffFile>& tiff, const TiffDirectory& first);

}  // namespace scanstain
