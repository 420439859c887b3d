#pragma once

#include <map>

#include "firmware-host/census.h"

namespace scanstain {

/// Where the cells so far are, in 12 bytes each, so that counts stay right when an area is analysed again.
class RunningCells {
 public:
  struct Mark {
    int x, y;
    bool cd3_positive, cd8_positive;
  };

  /// `marks` lie within `rect`.
  void replace(const Rect& rect, const std::vector<Mark>& marks) {
    for_each_pixel(rect.tiles(kBucketPx), [&](int column, int row) {
      const auto bucket = buckets_.find({column, row});
      if (bucket == buckets_.end()) return;
      std::erase_if(bucket->second, [&](const Mark& mark) {
        const bool is_inside = rect.contains(mark.x, mark.y);
        if (is_inside) counts_.add(mark.cd3_positive, mark.cd8_positive, -1);
        return is_inside;
      });
    });
    for (const Mark& mark : marks) {
      buckets_[{floor_div(mark.x, kBucketPx), floor_div(mark.y, kBucketPx)}].push_back(mark);
      counts_.add(mark.cd3_positive, mark.cd8_positive);
    }
  }

  const Counts& counts() const { return counts_; }
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [place, marks] : buckets_)
      for (const Mark& mark : marks) visit(mark);
  }

 private:
  static constexpr int kBucketPx = 1024;
  std::map<std::pair<int, int>, std::vector<Mark>> buckets_;
  Counts counts_;
};

}  // namespace scanstain
