#include "sections/structure.h"

#include "common/error.h"

namespace scanstain {

Structure::Structure(std::string its_name, std::vector<Ring> its_rings)
    : name(std::move(its_name)), rings(std::move(its_rings)) {
  const Spot origin(rings.at(0).at(0).x, rings[0][0].y);
  Spot moment;
  for (const Ring& ring : rings) {
    for (size_t i = 0, before = ring.size() - 1; i < ring.size(); before = i++) {
      const Spot from = Spot(ring[before].x, ring[before].y) - origin, to = Spot(ring[i].x, ring[i].y) - origin;
      const double triangle = (std::conj(from) * to).imag() / 2;
      area_px += triangle;
      moment += triangle * (from + to) / 3.0;
      bounds = bounds.joined({floor_int(ring[i].x), floor_int(ring[i].y), 1, 1});
    }
  }
  if (!(area_px > 0)) throw Error("the structure '", name, "' has no area");
  centre = origin + moment / area_px;
}

Ring scaled(Ring ring, double factor) {
  for (Vertex& vertex : ring) vertex = {vertex.x * factor, vertex.y * factor};
  return ring;
}

Ring circle(Spot centre, double radius) {
  constexpr int kCorners = 96;
  Ring ring;
  for (int corner = 0; corner < kCorners; ++corner) {
    const Spot place = centre + std::polar(radius, 2 * std::numbers::pi * corner / kCorners);
    ring.push_back({place.real(), place.imag()});
  }
  return oriented(std::move(ring), false);
}

Image<int> structure_labels(const std::vector<Structure>& structures, const Rect& rect) {
  Image<int> labels(rect);
  for (int i = 0; i < std::ssize(structures); ++i) {
    if (structures[i].bounds.intersection(rect).empty()) continue;
    const Polygons area(structures[i].rings, rect);
    for_each_pixel(area.bounds(), [&](int x, int y) {
      if (area.contains(x + 0.5, y + 0.5)) labels.at(x, y) = i + 1;
    });
  }
  return labels;
}

}  // namespace scanstain
