#pragma once

#include <tiffio.h>

#include <string>

#include "common/file.h"
#include "common/image.h"

namespace scanstain {

/// How one directory stores its pixels. A chunk is a tile or a strip.
struct TiffLayout {
  int width, height, bits, samples;
  int chunk_width, chunk_height;
  bool tiled, interleaved;

  /// Samples in a decoded chunk from one pixel to the next, and from one row to the next.
  ptrdiff_t pixel_stride() const { return interleaved ? samples : 1; }
  ptrdiff_t row_stride() const { return pixel_stride() * chunk_width; }
  ptrdiff_t row_bytes() const { return row_stride() * bits / 8; }
};

/// A libtiff handle, for one thread at a time. libtiff's complaints become exceptions.
class TiffFile {
 public:
  explicit TiffFile(const Path& path);
  ~TiffFile();
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  /// Moves to a directory of the main chain or, from level 1 on, to its SubIFDs. False if there is none such.
  bool select(int directory, int level = 0);

  template <class Value>
  Value field(uint32_t tag, Value absent = {}) const {
    Value value = absent;
    return TIFFGetField(tiff_, tag, &value) == 1 ? value : absent;
  }

  /// Throws unless the pixels are of a supported type, within the limits, and all present in the file.
  TiffLayout checked_layout() const;

  /// One sample of the chunk in the given column and row, cropped to the image.
  Image16 read_chunk(const TiffLayout& layout, int column, int row, int sample);

  /// The whole directory. Throws unless it is one float32 channel of at most 2^24 pixels.
  ImageF read_floats();

 private:
  void check_chunks(const TiffLayout& layout) const;
  /// Decodes deflate and verifies its checksum. libtiff stops once a chunk is full, and so passes damage as pixels.
  /// Returns the bytes decoded, which are none on failure.
  tmsize_t read_deflated(const TiffLayout& layout, uint32_t index, std::byte* to);

  uint64_t file_bytes_;
  TIFF* tiff_;
  int directory_ = 0, level_ = 0;
};

}  // namespace scanstain
