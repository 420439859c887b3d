#pragma once

#include "firmware-host/pictures/cell_map.h"
#include "firmware-host/slide_analysis.h"

namespace scanstain {

/// A slide as the console shows it, whether it is being scanned or finished. Any thread may call any member.
class SlidePicture {
 public:
  /// Nuclear, CD3 and CD8, from 0 to 255.
  using Planes = std::array<Image16, 3>;

  virtual ~SlidePicture() = default;
  virtual int level_count() const = 0;
  /// A pixel of `level` is 2^level of the slide's. Black where nothing is known.
  virtual Planes read(int level, const Rect& rect) const = 0;
  /// The cells whose centres are in `rect`, as GeoJSON features, each after a comma.
  virtual std::string cell_features(const Rect& rect) const = 0;
  virtual CellMap::Density density() const = 0;
};

/// Raw intensities on a scale of 0 to 255.
Image16 shown_levels(const Image16& image, const IntensityRange& range);
/// `rect` on a grid of `pixel_size_um`.
SlidePicture::Planes sample_planes(const SlideAnalysis& analysis, const Rect& rect, double pixel_size_um);
/// One plane after another, each byte less the one before it, so that they deflate well. Empty if all are black.
std::string differenced_bytes(const SlidePicture::Planes& planes);

}  // namespace scanstain
