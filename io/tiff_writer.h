#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/file.h"
#include "common/image.h"

namespace scanstain {

/// Writes a tiled, deflate-compressed BigTIFF whose tiles arrive in any order from any thread. libtiff fills one
/// directory at a time, so the container is written here: tiles as they come, and all directories at the end.
class TiffWriter {
 public:
  static constexpr int kTilePx = 512;

  struct Layout {
    int width, height;
    int bits;  ///< Unsigned 8, 16 or 32.
    int channels = 1;
    int levels = 1;  ///< Each further level is half the size, and goes in a SubIFD of its channel.
    std::optional<double> pixel_size_um;
    std::string description;
  };

  TiffWriter(File& file, Layout layout);

  int levels() const { return layout_.levels; }
  Rect bounds(int level) const { return Rect{0, 0, layout_.width, layout_.height}.tiles(1 << level); }
  Rect tile_rect(int level, int column, int row) const { return bounds(level).tile(column, row, kTilePx); }

  /// `tile.rect` must be a `tile_rect`, and its values must fit the bit depth.
  template <class Pixel>
  void write_tile(int channel, int level, const Image<Pixel>& tile);
  void write_black_tile(int channel, int level, int column, int row) { store(channel, level, column, row, black_); }

  /// Goes on with a layout that has no more rows, columns or levels. No tile that it cuts may have been written.
  void trim(Layout layout);
  /// Throws if a tile is missing.
  void finish();

 private:
  struct TileIndex {
    Image<uint64_t> offsets, sizes;
  };

  void store(int channel, int level, int column, int row, std::string_view compressed);
  uint64_t write_directory(int channel, int level, const std::vector<uint64_t>& sub_directories, uint64_t next);

  File& file_;
  Layout layout_;
  std::vector<TileIndex> indices_;  // [channel][level]
  std::string black_;
};

}  // namespace scanstain
