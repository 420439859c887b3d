#pragma once

#include <memory>
#include <span>

#include "common/image.h"

namespace scanstain {

enum class SampleType { kUint8, kUint16, kUint32, kUint64, kInt8, kInt16, kInt32, kInt64, kFloat32, kFloat64 };

/// As numpy names it.
const char* type_name(SampleType type);
int sample_bytes(SampleType type);
inline bool is_float(SampleType type) { return type >= SampleType::kFloat32; }

struct PixelFormat {
  SampleType type = SampleType::kUint8;
  int samples = 1;
  bool is_colour = false;    ///< The first three samples are red, green and blue.
  bool has_alpha = false;    ///< As the last sample.
  bool is_inverted = false;  ///< The file asks for 0 to be shown as white.

  size_t pixel_bytes() const { return static_cast<size_t>(samples) * sample_bytes(type); }
};

/// Decoded pixels in the file's own type, with their samples interleaved.
class Pixels {
 public:
  static constexpr size_t kLargestBytes = 512 << 20;

  /// Throws if that many would pass the limit.
  static void check_size(double width, double height, const PixelFormat& format);

  /// The memory is left untouched, so a false header costs nothing until pixels arrive.
  Pixels(const Rect& where, const PixelFormat& pixel_format);

  size_t row_bytes() const { return rect.width * format.pixel_bytes(); }
  size_t size_bytes() const { return row_bytes() * rect.height; }
  std::byte* data() { return bytes_.get(); }
  std::byte* row(int y) { return data() + (y - rect.y) * row_bytes(); }
  const std::byte* at(int x, int y) const {
    return bytes_.get() + (y - rect.y) * row_bytes() + (x - rect.x) * format.pixel_bytes();
  }

  Pixels cropped(const Rect& where) const;
  void swap_red_and_blue();
  /// From the full-range YCbCr of JPEG, with `bits` a sample. The type must be uint8 or uint16.
  void convert_from_ycbcr(int bits);
  /// Copies successive samples of the valid pixels to images that share a rectangle. Values that are not finite become
  /// 0. `Value` is double or, for the types that fit, uint16_t.
  template <class Value>
  void paste_into(std::span<Image<Value>> images, int first_sample) const;

  Rect rect;
  PixelFormat format;
  Image<uint8_t> valid;  ///< Empty if all are.

 private:
  std::unique_ptr<std::byte[]> bytes_;
};

}  // namespace scanstain
