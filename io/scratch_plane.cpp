#include "io/scratch_plane.h"

namespace scanstain {
namespace {

constexpr int kSide = ScratchPlane::kTilePx;
constexpr size_t kRowBytes = kSide * sizeof(uint16_t), kTileBytes = kSide * kRowBytes;

Rect tile_rect(int column, int row) { return {column * kSide, row * kSide, kSide, kSide}; }

}  // namespace

void ScratchPlane::add(const Image16& image) {
  for_each_pixel(image.rect.tiles(kSide), [&](int column, int row) {
    Image16 tile = image.cropped(tile_rect(column, row));
    if (std::all_of(tile.pixels.begin(), tile.pixels.end(), [](uint16_t value) { return value == 0; })) return;
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = offsets_.try_emplace({column, row}, 0);
    if (is_new && free_offsets_.empty()) {
      entry->second = file_.append(tile.pixels.data(), kTileBytes);
      return;
    }
    if (is_new) {
      entry->second = free_offsets_.back();
      free_offsets_.pop_back();
    } else {
      Image16 before(tile.rect);
      file_.read(entry->second, before.pixels.data(), kTileBytes);
      for (size_t i = 0; i < tile.pixels.size(); ++i) tile.pixels[i] += before.pixels[i];
    }
    file_.write(entry->second, tile.pixels.data(), kTileBytes);
  });
}

Image16 ScratchPlane::read(const Rect& region) const {
  Image16 result(region), rows(tile_rect(0, 0));
  const std::shared_lock lock(mutex_);
  for_each_pixel(region.tiles(kSide), [&](int column, int row) {
    const auto found = offsets_.find({column, row});
    if (found == offsets_.end()) return;
    const Rect tile = tile_rect(column, row), wanted = tile.intersection(region);
    rows.rect = {tile.x, wanted.y, kSide, wanted.height};
    file_.read(found->second + (wanted.y - tile.y) * kRowBytes, rows.pixels.data(), wanted.height * kRowBytes);
    result.paste(rows);
  });
  return result;
}

bool ScratchPlane::is_blank(const Rect& region) const {
  const std::shared_lock lock(mutex_);
  bool blank = true;
  for_each_pixel(region.tiles(kSide), [&](int column, int row) { blank &= !offsets_.contains({column, row}); });
  return blank;
}

void ScratchPlane::erase(const Rect& region) {
  const std::lock_guard lock(mutex_);
  for_each_pixel(region.tiles(kSide), [&](int column, int row) {
    if (const auto entry = offsets_.extract({column, row})) free_offsets_.push_back(entry.mapped());
  });
}

}  // namespace scanstain
