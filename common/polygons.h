#pragma once

#include <functional>
#include <vector>

#include "common/image.h"

namespace scanstain {

struct Vertex {
  double x, y;
};

/// The last vertex joins the first.
using Ring = std::vector<Vertex>;

/// Above 0 for an outline that is oriented, and below for a hole.
double twice_area(const Ring& ring);
/// Turns outlines one way and holes the other.
Ring oriented(Ring ring, bool is_hole);

/// The union of oriented rings within a rectangle. A point on a shared border is in only one of two neighbours.
class Polygons {
 public:
  Polygons(const std::vector<Ring>& rings, const Rect& within);

  const Rect& bounds() const { return bounds_; }
  bool contains(double x, double y) const;
  /// Gives thin strips that add up to the area: at most a pixel high, and at least 1,024 from top to bottom.
  void visit_strips(const std::function<void(double left, double right, double y, double height)>& visit) const;
  /// How many times those strips meet an edge, which is what they cost.
  double crossings() const { return crossings_; }

 private:
  struct Edge {
    Vertex top, bottom;
    int winding;

    bool spans(double y) const { return y >= top.y && y < bottom.y; }
    double x_at(double y) const { return top.x + (bottom.x - top.x) * (y - top.y) / (bottom.y - top.y); }
  };

  size_t band_at(double y) const;
  int strip_count() const;

  double top_, bottom_, crossings_ = 0;
  Rect bounds_;
  std::vector<Edge> edges_;
  std::vector<std::vector<uint32_t>> bands_;  // the edges at each height
};

}  // namespace scanstain
