#include "io/scratch_plane.h"

namespace scanstain {
namespace {

constexpr int kSide = ScratchPlane::kTilePx;

Rect tile_rect(int column, int row) { return {column * kSide, row * kSide, kSide, kSide}; }
/// The whole rows of a tile that `region` touches.
Rect rows_of(const Rect& tile, const Rect& region) {
  return tile.intersection({tile.x, region.y, kSide, region.height});
}

}  // namespace

template <class Stored>
template <class Combine>
void ScratchImage<Stored>::update(const Image16& image, const Combine& combine) {
  for_each_pixel(image.rect.tiles(kSide), [&](int column, int row) {
    const Rect whole = tile_rect(column, row), part = whole.intersection(image.rect);
    const Image<Stored> tile = image.cropped<Stored>(whole);
    const bool is_black = std::ranges::all_of(tile.pixels, [](Stored value) { return value == 0; });
    const std::lock_guard lock(mutex_);
    if (const auto found = offsets_.find({column, row}); found != offsets_.end()) {
      Image<Stored> rows(rows_of(whole, part));
      const size_t offset = found->second + tile.index(whole.x, part.y) * sizeof(Stored),
                   bytes = rows.pixels.size() * sizeof(Stored);
      file_.read(offset, rows.pixels.data(), bytes);
      for (int y = part.y; y < part.bottom(); ++y) {
        Stored* stored = &rows.at(part.x, y);
        std::transform(stored, stored + part.width, &tile.at(part.x, y), stored, combine);
      }
      file_.write(offset, rows.pixels.data(), bytes);
    } else if (!is_black && free_offsets_.empty()) {
      offsets_.emplace(std::pair(column, row), file_.append(tile.pixels.data(), tile.pixels.size() * sizeof(Stored)));
    } else if (!is_black) {
      file_.write(free_offsets_.back(), tile.pixels.data(), tile.pixels.size() * sizeof(Stored));
      offsets_[{column, row}] = free_offsets_.back();
      free_offsets_.pop_back();
    }
  });
}

template <class Stored>
void ScratchImage<Stored>::add(const Image16& image) {
  update(image, std::plus<Stored>());
}

template <class Stored>
void ScratchImage<Stored>::paste(const Image16& image) {
  update(image, [](Stored, Stored given) { return given; });
}

template <class Stored>
Image16 ScratchImage<Stored>::read(const Rect& region) const {
  Image16 result(region);
  Image<Stored> rows(tile_rect(0, 0));
  const std::shared_lock lock(mutex_);
  for_each_pixel(region.tiles(kSide), [&](int column, int row) {
    const auto found = offsets_.find({column, row});
    if (found == offsets_.end()) return;
    const Rect tile = tile_rect(column, row);
    rows.rect = rows_of(tile, region);
    file_.read(found->second + sizeof(Stored) * kSide * (rows.rect.y - tile.y), rows.pixels.data(),
               rows.rect.area() * sizeof(Stored));
    result.paste(rows);
  });
  return result;
}

template <class Stored>
bool ScratchImage<Stored>::is_blank(const Rect& region) const {
  const std::shared_lock lock(mutex_);
  bool blank = true;
  for_each_pixel(region.tiles(kSide), [&](int column, int row) { blank &= !offsets_.contains({column, row}); });
  return blank;
}

template <class Stored>
void ScratchImage<Stored>::erase(const Rect& region) {
  const std::lock_guard lock(mutex_);
  for_each_pixel(region.tiles(kSide), [&](int column, int row) {
    if (const auto entry = offsets_.extract({column, row})) free_offsets_.push_back(entry.mapped());
  });
}

template class ScratchImage<uint8_t>;
template class ScratchImage<uint16_t>;

}  // namespace scanstain
