#include "firmware-host/pictures/cell_map.h"

namespace scanstain {

void CellMap::add(const Mark& mark) {
  Bucket& bucket = buckets_[{floor_div(mark.x, bucket_px_), floor_div(mark.y, bucket_px_)}];
  bucket.marks.push_back(mark);
  for (Counts* sum : {&counts_, &bucket.counts}) sum->add(mark.cd3_positive, mark.cd8_positive);
}

void CellMap::erase(const Rect& rect) {
  for_each_pixel(rect.tiles(bucket_px_), [&](int column, int row) {
    const auto found = buckets_.find({column, row});
    if (found == buckets_.end()) return;
    std::erase_if(found->second.marks, [&](const Mark& mark) {
      if (!rect.contains(mark.x, mark.y)) return false;
      for (Counts* sum : {&counts_, &found->second.counts}) sum->add(mark.cd3_positive, mark.cd8_positive, -1);
      return true;
    });
  });
}

std::vector<CellMap::Mark> CellMap::within(const Rect& rect) const {
  std::vector<Mark> marks;
  for_each_pixel(rect.tiles(bucket_px_), [&](int column, int row) {
    if (const auto found = buckets_.find({column, row}); found != buckets_.end())
      std::copy_if(found->second.marks.begin(), found->second.marks.end(), std::back_inserter(marks),
                   [&](const Mark& mark) { return rect.contains(mark.x, mark.y); });
  });
  return marks;
}

void CellMap::for_each(const std::function<void(const Mark&)>& visit) const {
  for (const auto& [place, bucket] : buckets_)
    std::for_each(bucket.marks.begin(), bucket.marks.end(), std::cref(visit));
}

CellMap::Density CellMap::density() const {
  constexpr int kMostBinsASide = 100;
  Rect extent;
  for (const auto& [place, bucket] : buckets_) extent = extent.joined({place.first, place.second, 1, 1});
  const int side = std::max(1, ceil_div(std::max(extent.width, extent.height), kMostBinsASide));
  Density density{side * bucket_px_, Image<Counts>(extent.tiles(side))};
  for (const auto& [place, bucket] : buckets_)
    density.bins.at(floor_div(place.first, side), floor_div(place.second, side)) += bucket.counts;
  return density;
}

}  // namespace scanstain
