#pragma once

#include "common/polygons.h"
#include "sections/point_index.h"

namespace scanstain {

/// A glomerulus, or anything else that is large enough to show on several sections, in its slide's pixels.
struct Structure {
  std::string name;
  std::vector<Ring> rings;  ///< Oriented as `Polygons` needs them.
  Spot centre;              ///< Of its area.
  double area_px = 0;
  Rect bounds;

  /// Throws if the rings enclose nothing.
  Structure(std::string its_name, std::vector<Ring> its_rings);
};

Ring scaled(Ring ring, double factor);
Ring circle(Spot centre, double radius);

/// Each structure's number, from 1, on the pixels whose centres it covers.
Image<int> structure_labels(const std::vector<Structure>& structures, const Rect& rect);

}  // namespace scanstain
