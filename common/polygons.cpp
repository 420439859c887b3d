#include "common/polygons.h"

namespace scanstain {

double twice_area(const Ring& ring) {
  double sum = 0;
  for (size_t i = 0, before = ring.size() - 1; i < ring.size(); before = i++)
    sum += (ring[before].x - ring[i].x) * (ring[before].y + ring[i].y);
  return sum;
}

Ring oriented(Ring ring, bool is_hole) {
  if ((twice_area(ring) < 0) != is_hole) std::ranges::reverse(ring);
  return ring;
}

Polygons::Polygons(const std::vector<Ring>& rings, const Rect& within) : top_(within.bottom()), bottom_(within.y) {
  const auto inside = [&](double y) { return std::clamp<double>(y, within.y, within.bottom()); };
  double left = within.right(), right = within.x, travel = 0;
  for (const Ring& ring : rings) {
    for (size_t i = 0, before = ring.size() - 1; i < ring.size(); before = i++) {
      const Edge edge = ring[before].y < ring[i].y ? Edge{ring[before], ring[i], 1} : Edge{ring[i], ring[before], -1};
      if (inside(edge.top.y) == inside(edge.bottom.y)) continue;
      edges_.push_back(edge);
      travel += inside(edge.bottom.y) - inside(edge.top.y);
      top_ = std::min(top_, inside(edge.top.y));
      bottom_ = std::max(bottom_, inside(edge.bottom.y));
      left = std::min({left, edge.top.x, edge.bottom.x});
      right = std::max({right, edge.top.x, edge.bottom.x});
    }
  }
  if (edges_.empty()) return;
  const int first_column = floor_int(std::max<double>(left, within.x)), first_row = floor_int(top_);
  bounds_ = {first_column, first_row, ceil_int(std::min<double>(right, within.right())) - first_column,
             ceil_int(bottom_) - first_row};
  const double edges_a_line = travel / (bottom_ - top_);
  crossings_ = edges_a_line * strip_count();
  // So many bands that an edge is in about three.
  bands_.resize(1 + static_cast<size_t>(2 * static_cast<double>(edges_.size()) / std::max(edges_a_line, 2.0)));
  for (uint32_t index = 0; index < edges_.size(); ++index)
    for (size_t band = band_at(edges_[index].top.y); band <= band_at(edges_[index].bottom.y); ++band)
      bands_[band].push_back(index);
}

size_t Polygons::band_at(double y) const {
  const auto count = static_cast<double>(bands_.size());
  return static_cast<size_t>(std::clamp((y - top_) / (bottom_ - top_) * count, 0.0, count - 1));
}

int Polygons::strip_count() const { return std::max(1024, bounds_.height); }

bool Polygons::contains(double x, double y) const {
  if (bounds_.empty() || y < top_ || y >= bottom_ || x < bounds_.x || x >= bounds_.right()) return false;
  int winding = 0;
  for (const uint32_t index : bands_[band_at(y)])
    if (const Edge& edge = edges_[index]; edge.spans(y) && edge.x_at(y) <= x) winding += edge.winding;
  return winding != 0;
}

void Polygons::visit_strips(const std::function<void(double, double, double, double)>& visit) const {
  const double height = (bottom_ - top_) / strip_count();
  std::vector<std::pair<double, int>> crossed;
  for (int strip = 0; !bounds_.empty() && strip < strip_count(); ++strip) {
    const double y = top_ + (strip + 0.5) * height;
    crossed.clear();
    for (const uint32_t index : bands_[band_at(y)])
      if (const Edge& edge = edges_[index]; edge.spans(y))
        crossed.emplace_back(std::clamp<double>(edge.x_at(y), bounds_.x, bounds_.right()), edge.winding);
    std::sort(crossed.begin(), crossed.end());
    int winding = 0;
    for (size_t i = 0; i + 1 < crossed.size(); ++i)
      if ((winding += crossed[i].second) != 0 && crossed[i].first < crossed[i + 1].first)
        visit(crossed[i].first, crossed[i + 1].first, y, height);
  }
}

}  // namespace scanstain
