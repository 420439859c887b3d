#pragma once

#include <array>

#include "io/slide_input.h"

namespace scanstain {

/// Red, green and blue.
using Colours = std::array<Image16, 3>;

/// A brightfield scene. Several threads may read at once.
class ColourSlide {
 public:
  static bool suits(const Scene& scene);
  /// Throws unless the scene suits.
  ColourSlide(const Scene& scene, const ReadChoices& choices);

  const SlideInfo& info() const { return info_; }
  /// The value of light that nothing has absorbed: 255 with 8 bits, and otherwise that of the brightest glass.
  int white() const { return white_; }
  /// `region` must lie within the slide.
  Colours read(const Rect& region) const;

 private:
  Path path_;
  SlideInfo info_;
  int white_;
  std::unique_ptr<PlaneReader> reader_;
};

}  // namespace scanstain
