#pragma once

#include <climits>

#include "common/image.h"

namespace scanstain {

struct TileIndex {
  int column, row;
};

/// How much a stage may do in one round, and from which end of the slide.
struct Quota {
  int tiles = INT_MAX;
  bool from_the_end = false;

  Quota times(int factor) const { return {tiles > INT_MAX / factor ? INT_MAX : tiles * factor, from_the_end}; }
};

/// The tiles of a grid that a stage has yet to do.
class Backlog {
 public:
  explicit Backlog(const Rect& tiles) : taken_(tiles) {
    for_each_pixel(tiles, [&](int column, int row) { waiting_.push_back({column, row}); });
  }

  bool empty() const { return waiting_.empty(); }
  /// Whether all of `tiles` that are on the grid have been taken.
  bool has_taken(const Rect& tiles) const {
    bool all = true;
    for_each_pixel(tiles.intersection(taken_.rect), [&](int column, int row) { all &= taken_.at(column, row) != 0; });
    return all;
  }

  bool has_taken_any(const Rect& tiles) const {
    bool any = false;
    for_each_pixel(tiles.intersection(taken_.rect), [&](int column, int row) { any |= taken_.at(column, row) != 0; });
    return any;
  }

  /// Forgets the tiles outside `tiles`.
  void trim(const Rect& tiles) {
    taken_ = taken_.cropped(tiles);
    std::erase_if(waiting_, [&](TileIndex tile) { return !tiles.contains(tile.column, tile.row); });
  }

  /// Takes tiles that are ready, and returns those that need work. The others do not count towards the quota.
  template <class IsReady, class NeedsWork>
  std::vector<TileIndex> take(Quota quota, const IsReady& is_ready, const NeedsWork& needs_work) {
    std::vector<TileIndex> work;
    for (size_t i = 0; i < waiting_.size() && std::ssize(work) < quota.tiles; ++i) {
      const TileIndex tile = waiting_[quota.from_the_end ? waiting_.size() - 1 - i : i];
      if (!is_ready(tile)) continue;
      taken_.at(tile.column, tile.row) = 1;
      if (needs_work(tile)) work.push_back(tile);
    }
    std::erase_if(waiting_, [&](TileIndex tile) { return taken_.at(tile.column, tile.row) != 0; });
    return work;
  }
  template <class IsReady>
  std::vector<TileIndex> take(Quota quota, const IsReady& is_ready) {
    return take(quota, is_ready, [](TileIndex) { return true; });
  }

 private:
  Image<uint8_t> taken_;
  std::vector<TileIndex> waiting_;
};

}  // namespace scanstain
