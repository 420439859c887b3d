#pragma once

#include <map>

#include "firmware-host/census.h"

namespace scanstain {

/// Where a slide's cells are, in 12 bytes each. Counts stay right when an area is analysed again.
class CellMap {
 public:
  struct Mark {
    int x, y;
    uint32_t record : 30;  ///< Where the rest of the cell is kept.
    bool cd3_positive : 1, cd8_positive : 1;
  };

  explicit CellMap(double pixel_size_um) : bucket_px_(ceil_int(kBucketUm / pixel_size_um)) {}

  void add(const Mark& mark);
  void erase(const Rect& rect);

  const Counts& counts() const { return counts_; }
  std::vector<Mark> within(const Rect& rect) const;
  void for_each(const std::function<void(const Mark&)>& visit) const;

  struct Density {
    int bin_px;
    Image<Counts> bins;  ///< Addressed by column and row from the slide's origin.
  };
  Density density() const;

 private:
  static constexpr double kBucketUm = 100;
  struct Bucket {
    std::vector<Mark> marks;
    Counts counts;
  };

  int bucket_px_;
  std::map<std::pair<int, int>, Bucket> buckets_;  // by column and row
  Counts counts_;
};

}  // namespace scanstain
