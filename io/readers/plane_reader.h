#pragma once

#include <functional>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <utility>

#include "io/readers/plane.h"

namespace scanstain {

/// Reads regions of a plane from any thread. A piece that reaches past a region is kept, cut along the sweep's blocks;
/// a part goes when its block has been read, or when room runs out. So a sweep decodes each piece once.
class PlaneReader {
 public:
  /// `readers` of them share the limit on memory.
  explicit PlaneReader(std::shared_ptr<const Plane> plane, int readers = 1);

  /// An image for each of `count` samples. `Value` is as for `Pixels::paste_into`.
  template <class Value>
  std::vector<Image<Value>> read(const Rect& region, int first_sample, int count);

 private:
  using Part = std::shared_ptr<const Pixels>;
  using Key = std::pair<int64_t, int>;  // the piece and the sample

  struct Kept {
    Key key;
    std::shared_future<void> decoded;
    Image<Part> parts;  // for each block
    size_t bytes = 0;
    bool is_listed = true;
  };
  using Recent = std::list<std::shared_ptr<Kept>>;

  /// Shows `visit` decoded pixels that cover the region, from the bottom piece up.
  void visit_parts(const Rect& region, int sample, const std::function<void(const Pixels&)>& visit);
  /// Decodes on this thread, unless the piece is kept or another thread has begun it.
  std::shared_ptr<Kept> fetch(const Piece& piece, int sample, const Rect& wanted_blocks);
  void forget(Kept& kept);

  const std::shared_ptr<const Plane> plane_;
  size_t budget_bytes_, kept_bytes_ = 0;
  std::mutex mutex_;
  Recent recent_;
  std::map<Key, Recent::iterator> index_;
};

}  // namespace scanstain
