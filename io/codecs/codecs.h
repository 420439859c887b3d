#pragma once

#include <cstdio>
#include <optional>
#include <span>
#include <string_view>

#include "io/pixels.h"

// Compressed pictures, as files of their own or as pieces of a slide. Those that give pixels throw on damage.
namespace scanstain {

/// What a slide says that one of its pieces holds.
struct ExpectedPixels {
  /// Some writers round a picture's size, one way or the other.
  static constexpr int kSlackPx = 16;

  Rect rect;
  PixelFormat format;

  /// Room for the picture that a codec found, at `rect`'s corner. Throws if it is larger or of another kind.
  Pixels allocate(int64_t width, int64_t height, int samples, int bits) const;
};

/// Gives a picture row by row from the top, once for each pass. Later passes add to what a row holds.
class RowDecoder {
 public:
  virtual ~RowDecoder() = default;
  virtual void read_row(std::byte* row) = 0;
  Pixels read_all(const ExpectedPixels& expected);

  int width = 0, height = 0, passes = 1;
  PixelFormat format;
  double pixel_width_um = 0, pixel_height_um = 0;  ///< 0 if the file has none.
};

using CFile = std::unique_ptr<FILE, int (*)(FILE*)>;
/// The bytes must outlive it.
CFile memory_file(std::string_view bytes);

/// A palette that is a plain ramp only tints the stored numbers. Any other is looked up, unless `wants_indices`.
std::unique_ptr<RowDecoder> open_png(CFile file, bool wants_indices = false);
/// With 8 bits.
std::unique_ptr<RowDecoder> open_jpeg(CFile file);

/// Returns the bytes written; empty if the data is damaged or does not fit.
std::optional<size_t> decode_zstd(std::string_view bytes, std::span<std::byte> plain);

/// Sequential or lossless JPEG with up to 16 bits, which libjpeg before version 3 cannot read. `tables` is a stream of
/// tables that the picture leaves out, or empty. Colours are left as they are stored.
Pixels decode_deep_jpeg(std::string_view tables, std::string_view bytes, const ExpectedPixels& expected);
Pixels decode_jpeg_2000(std::string_view bytes, const ExpectedPixels& expected);
Pixels decode_jpeg_xr(std::string_view bytes, const ExpectedPixels& expected);

}  // namespace scanstain
