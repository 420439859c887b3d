#pragma once

#include <complex>
#include <vector>

namespace scanstain {

/// A position or a shift in the plane. As a complex number, it turns by multiplication.
using Spot = std::complex<double>;

/// Finds points by place, however unevenly they lie: a k-d tree. Any thread may query it.
class PointIndex {
 public:
  struct Found {
    double squared_distance;
    int index;

    bool operator<(const Found& other) const {
      return std::pair(squared_distance, index) < std::pair(other.squared_distance, other.index);
    }
  };

  explicit PointIndex(const std::vector<Spot>& points);

  /// Up to `count` points within `radius`, the nearest first.
  void find(Spot centre, double radius, size_t count, std::vector<Found>& found) const;

  /// The points' indices, so that those near each other mostly follow each other.
  std::vector<int> order() const;

 private:
  struct Entry {
    Spot point;
    int index;
    bool splits_x;
  };
  struct Search;

  void build(size_t first, size_t end);
  void visit(size_t first, size_t end, Search& search) const;

  std::vector<Entry> entries_;  // each range is split by its middle
};

}  // namespace scanstain
