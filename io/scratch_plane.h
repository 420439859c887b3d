#pragma once

#include <map>
#include <mutex>
#include <shared_mutex>

#include "common/file.h"
#include "common/image.h"

namespace scanstain {

/// An image of any size, kept in a nameless file so that memory does not grow with the slide. It starts as all
/// zeros, which take no space. Any thread may call any member.
template <class Stored>
class ScratchImage {
 public:
  static constexpr int kTilePx = 256;

  explicit ScratchImage(const Path& folder) : file_(folder, File::Mode::kScratch) {}

  /// Adds to what is there. Sums of whole numbers do not depend on the order of the calls.
  void add(const Image16& image);
  /// Replaces what is there. The values must fit.
  void paste(const Image16& image);
  Image16 read(const Rect& region) const;
  /// Whether nothing but zeros was added to the tiles that `region` touches.
  bool is_blank(const Rect& region) const;
  /// Zeroes the tiles that `region` touches, and reuses their space.
  void erase(const Rect& region);

 private:
  template <class Combine>
  void update(const Image16& image, const Combine& combine);
  File file_;
  mutable std::shared_mutex mutex_;
  std::map<std::pair<int, int>, uint64_t> offsets_;  // by column and row
  std::vector<uint64_t> free_offsets_;
};

using ScratchPlane = ScratchImage<uint16_t>;

}  // namespace scanstain
