#include "sections/point_index.h"

#include <algorithm>

namespace scanstain {
namespace {

constexpr size_t kLeafPoints = 12;

}  // namespace

struct PointIndex::Search {
  Spot centre;
  double squared_radius;
  size_t count;
  std::vector<Found>& found;

  void offer(const Entry& entry) {
    const Found one{std::norm(entry.point - centre), entry.index};
    if (!(one.squared_distance <= squared_radius)) return;
    found.push_back(one);
    for (size_t i = found.size() - 1; i > 0 && one < found[i - 1]; --i) std::swap(found[i], found[i - 1]);
    if (found.size() > count) found.pop_back();
    // Strictly within, so that a pile of equal points is not searched through.
    if (found.size() == count) squared_radius = std::nextafter(found.back().squared_distance, -1.0);
  }
};

PointIndex::PointIndex(const std::vector<Spot>& points) {
  entries_.reserve(points.size());
  for (const Spot& point : points) entries_.push_back({point, static_cast<int>(entries_.size()), false});
  build(0, entries_.size());
}

void PointIndex::build(size_t first, size_t end) {
  if (end - first <= kLeafPoints) return;
  Entry *const begin = &entries_[first], *const stop = begin + (end - first), *const middle = begin + (end - first) / 2;
  const auto by_x = [](const Entry& a, const Entry& b) { return a.point.real() < b.point.real(); };
  const auto by_y = [](const Entry& a, const Entry& b) { return a.point.imag() < b.point.imag(); };
  const auto [left, right] = std::minmax_element(begin, stop, by_x);
  const auto [top, bottom] = std::minmax_element(begin, stop, by_y);
  const bool splits_x = (right->point - left->point).real() > (bottom->point - top->point).imag();
  if (splits_x)
    std::nth_element(begin, middle, stop, by_x);
  else
    std::nth_element(begin, middle, stop, by_y);
  middle->splits_x = splits_x;
  build(first, first + (end - first) / 2);
  build(first + (end - first) / 2 + 1, end);
}

void PointIndex::visit(size_t first, size_t end, Search& search) const {
  if (end - first <= kLeafPoints) {
    for (size_t i = first; i < end; ++i) search.offer(entries_[i]);
    return;
  }
  const size_t middle = first + (end - first) / 2;
  const Spot offset = search.centre - entries_[middle].point;
  const double beyond = entries_[middle].splits_x ? offset.real() : offset.imag();
  beyond < 0 ? visit(first, middle, search) : visit(middle + 1, end, search);
  if (beyond * beyond > search.squared_radius) return;
  search.offer(entries_[middle]);
  beyond < 0 ? visit(middle + 1, end, search) : visit(first, middle, search);
}

std::vector<int> PointIndex::order() const {
  std::vector<int> indices;
  indices.reserve(entries_.size());
  for (const Entry& entry : entries_) indices.push_back(entry.index);
  return indices;
}

void PointIndex::find(Spot centre, double radius, size_t count, std::vector<Found>& found) const {
  found.clear();
  Search search{centre, radius * radius, count, found};
  if (count > 0) visit(0, entries_.size(), search);
}

}  // namespace scanstain
