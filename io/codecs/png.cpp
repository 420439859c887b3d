#include <png.h>

#include "common/error.h"
#include "io/codecs/codecs.h"

namespace scanstain {
namespace {

struct PngHandles {
  png_structp png = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr,
      [](png_structp, png_const_charp message) { throw Error("it is truncated or damaged (", message, ")"); },
      [](png_structp, png_const_charp) {});
  png_infop info = png_create_info_struct(png);

  PngHandles() = default;
  PngHandles(const PngHandles&) = delete;
  PngHandles& operator=(const PngHandles&) = delete;
  ~PngHandles() { png_destroy_read_struct(&png, &info, nullptr); }
};

class PngDecoder final : public RowDecoder, PngHandles {
 public:
  PngDecoder(CFile file, bool wants_indices) : file_(std::move(file)) {
    if (info == nullptr) throw std::bad_alloc();
    png_init_io(png, file_.get());
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, reinterpret_cast<png_const_bytep>("zTXt\0iTXt\0iCCP"), 3);
    png_read_info(png, info);
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE && !wants_indices && !has_ramp())
      png_set_palette_to_rgb(png);
    png_set_packing(png);
    png_set_swap(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    width = static_cast<int>(png_get_image_width(png, info));
    height = static_cast<int>(png_get_image_height(png, info));
    const int samples = png_get_channels(png, info);
    format = {png_get_bit_depth(png, info) == 16 ? SampleType::kUint16 : SampleType::kUint8, samples, samples >= 3,
              samples % 2 == 0};
    const auto size_um = [](png_uint_32 pixels_a_metre) { return pixels_a_metre > 0 ? 1e6 / pixels_a_metre : 0; };
    pixel_width_um = size_um(png_get_x_pixels_per_meter(png, info));
    pixel_height_um = size_um(png_get_y_pixels_per_meter(png, info));
  }

  void read_row(std::byte* row) override { png_read_row(png, reinterpret_cast<png_bytep>(row), nullptr); }

 private:
  bool has_ramp() const {
    png_colorp colours = nullptr;
    int count = 0, index = 0;
    png_get_PLTE(png, info, &colours, &count);
    return std::all_of(colours, colours + count, [&](const png_color& colour) {
      return std::max({colour.red, colour.green, colour.blue}) == index++;
    });
  }

  CFile file_;
};

}  // namespace

std::unique_ptr<RowDecoder> open_png(CFile file, bool wants_indices) {
  return std::make_unique<PngDecoder>(std::move(file), wants_indices);
}

}  // namespace scanstain
