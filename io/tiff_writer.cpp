#include "io/tiff_writer.h"

#include <tiff.h>

#include <array>
#include <bit>
#include <map>
#include <utility>

#include "common/error.h"
#include "io/codecs/deflate.h"

namespace scanstain {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr size_t kTilePixels = static_cast<size_t>(TiffWriter::kTilePx) * TiffWriter::kTilePx;

/// Pads to a whole tile, and applies TIFF's horizontal predictor.
template <class Sample, class Pixel>
std::string_view encode(const Image<Pixel>& tile) {
  thread_local std::vector<Sample> differences(kTilePixels);
  if (tile.rect.area() < kTilePixels) std::fill(differences.begin(), differences.end(), 0);
  const int width = tile.rect.width;
  for (ptrdiff_t row = 0; row < tile.rect.height; ++row) {
    const Pixel* in = &tile.pixels[row * width];
    Sample* out = &differences[row * TiffWriter::kTilePx];
    out[0] = static_cast<Sample>(in[0]);
    for (int x = 1; x < width; ++x) out[x] = static_cast<Sample>(in[x] - in[x - 1]);
  }
  return deflate(std::as_bytes(std::span(differences)));
}

template <class Value>
std::string bytes_of(const Value* values, size_t count) {
  return {reinterpret_cast<const char*>(values), count * sizeof(Value)};
}

template <class Value>
std::string bytes_of(const Value& value) {
  return bytes_of(&value, 1);
}

/// TIFF wants directories and their values on even offsets.
uint64_t append_aligned(File& file, std::string_view bytes) {
  file.append(std::string(-file.size_bytes() % 8, '\0'));
  return file.append(bytes);
}

class Directory {
 public:
  explicit Directory(File& file) : file_(file) {}

  void set(uint16_t tag, uint16_t type, uint64_t count, std::string value) {
    if (value.size() > 8) value = bytes_of(append_aligned(file_, value));
    value.resize(8);
    entries_[tag] = bytes_of(tag) + bytes_of(type) + bytes_of(count) + value;
  }
  void set_short(uint16_t tag, int value) { set(tag, TIFF_SHORT, 1, bytes_of(static_cast<uint16_t>(value))); }
  void set_long(uint16_t tag, int value) { set(tag, TIFF_LONG, 1, bytes_of(static_cast<uint32_t>(value))); }
  void set_array(uint16_t tag, uint16_t type, const std::vector<uint64_t>& values) {
    if (!values.empty()) set(tag, type, values.size(), bytes_of(values.data(), values.size()));
  }

  uint64_t write(uint64_t next) {
    std::string bytes = bytes_of<uint64_t>(entries_.size());
    for (const auto& [tag, entry] : entries_) bytes += entry;
    return append_aligned(file_, bytes + bytes_of(next));
  }

 private:
  File& file_;
  std::map<uint16_t, std::string> entries_;
};

}  // namespace

TiffWriter::TiffWriter(File& file, Layout layout) : file_(file), layout_(std::move(layout)) {
  file_.append(std::string(16, '\0'));  // the header goes in last, so an unfinished file is no TIFF
  for (int channel = 0; channel < layout_.channels; ++channel) {
    for (int level = 0; level < layout_.levels; ++level) {
      const Image<uint64_t> empty(bounds(level).tiles(kTilePx));
      indices_.push_back({empty, empty});
    }
  }
  black_ = deflate(std::vector<std::byte>(kTilePixels * layout_.bits / 8));
}

template <class Pixel>
void TiffWriter::write_tile(int channel, int level, const Image<Pixel>& tile) {
  store(channel, level, tile.rect.x / kTilePx, tile.rect.y / kTilePx,
        layout_.bits == 8    ? encode<uint8_t>(tile)
        : layout_.bits == 16 ? encode<uint16_t>(tile)
                             : encode<uint32_t>(tile));
}
template void TiffWriter::write_tile(int, int, const Image16&);
template void TiffWriter::write_tile(int, int, const Image<int>&);

void TiffWriter::store(int channel, int level, int column, int row, std::string_view compressed) {
  TileIndex& index = indices_[channel * layout_.levels + level];
  if (!index.sizes.rect.contains(column, row)) throw Error("a tile lies outside the image");
  index.offsets.at(column, row) = file_.append(compressed);
  index.sizes.at(column, row) = compressed.size();
}

void TiffWriter::trim(Layout layout) {
  const int earlier_levels = std::exchange(layout_, std::move(layout)).levels;
  std::vector<TileIndex> kept;
  for (int channel = 0; channel < layout_.channels; ++channel) {
    for (int level = 0; level < layout_.levels; ++level) {
      const TileIndex& index = indices_[channel * earlier_levels + level];
      const Rect tiles = bounds(level).tiles(kTilePx);
      kept.push_back({index.offsets.cropped(tiles), index.sizes.cropped(tiles)});
    }
  }
  indices_ = std::move(kept);
}

uint64_t TiffWriter::write_directory(int channel, int level, const std::vector<uint64_t>& sub_directories,
                                     uint64_t next) {
  const TileIndex& index = indices_[channel * layout_.levels + level];
  if (std::count(index.sizes.pixels.begin(), index.sizes.pixels.end(), 0) != 0)
    throw Error("the image cannot be finished: tiles of channel ", channel, " were never written");
  Directory directory(file_);
  directory.set_long(TIFFTAG_SUBFILETYPE, level == 0 ? 0 : FILETYPE_REDUCEDIMAGE);
  directory.set_long(TIFFTAG_IMAGEWIDTH, bounds(level).width);
  directory.set_long(TIFFTAG_IMAGELENGTH, bounds(level).height);
  directory.set_short(TIFFTAG_BITSPERSAMPLE, layout_.bits);
  directory.set_short(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
  directory.set_short(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  directory.set_short(TIFFTAG_SAMPLESPERPIXEL, 1);
  directory.set_short(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  directory.set_short(TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
  directory.set_short(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  directory.set_long(TIFFTAG_TILEWIDTH, kTilePx);
  directory.set_long(TIFFTAG_TILELENGTH, kTilePx);
  directory.set_array(TIFFTAG_TILEOFFSETS, TIFF_LONG8, index.offsets.pixels);
  directory.set_array(TIFFTAG_TILEBYTECOUNTS, TIFF_LONG8, index.sizes.pixels);
  directory.set_array(TIFFTAG_SUBIFD, TIFF_IFD8, sub_directories);
  if (channel == 0 && level == 0 && !layout_.description.empty())
    directory.set(TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, layout_.description.size() + 1, layout_.description + '\0');
  if (layout_.pixel_size_um) {
    const std::array<uint32_t, 2> pixels_a_cm{static_cast<uint32_t>(std::lround(1e8 / *layout_.pixel_size_um)),
                                              10000U << level};
    directory.set_short(TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER);
    directory.set(TIFFTAG_XRESOLUTION, TIFF_RATIONAL, 1, bytes_of(pixels_a_cm));
    directory.set(TIFFTAG_YRESOLUTION, TIFF_RATIONAL, 1, bytes_of(pixels_a_cm));
  }
  return directory.write(next);
}

void TiffWriter::finish() {
  // Written last to first, so that each directory knows where the next one is.
  uint64_t next = 0;
  for (int channel = layout_.channels - 1; channel >= 0; --channel) {
    std::vector<uint64_t> levels;
    for (int level = 1; level < layout_.levels; ++level) levels.push_back(write_directory(channel, level, {}, 0));
    next = write_directory(channel, 0, levels, next);
  }
  const std::string header =
      bytes_of(std::array<uint16_t, 4>{TIFF_LITTLEENDIAN, TIFF_VERSION_BIG, 8, 0}) + bytes_of(next);
  file_.write(0, header.data(), header.size());
}

}  // namespace scanstain
