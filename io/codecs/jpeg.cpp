#include "io/codecs/codecs.h"

// It needs FILE to be declared first.
#include <jpeglib.h>

#include <array>

#include "common/error.h"

namespace scanstain {
namespace {

[[noreturn]] void fail(j_common_ptr state) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  state->err->format_message(state, message.data());
  throw Error("it is truncated, damaged or an unusual JPEG (", message.data(), ")");
}

struct JpegHandle {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{};

  JpegHandle() {
    jpeg.err = jpeg_std_error(&errors);
    errors.error_exit = fail;
    // libjpeg only warns of damage among the pixels, and invents the rest.
    errors.emit_message = [](j_common_ptr state, int level) {
      if (level < 0 && reinterpret_cast<j_decompress_ptr>(state)->input_scan_number > 0) fail(state);
    };
    jpeg_create_decompress(&jpeg);
  }
  JpegHandle(const JpegHandle&) = delete;
  JpegHandle& operator=(const JpegHandle&) = delete;
  ~JpegHandle() { jpeg_destroy_decompress(&jpeg); }
};

class JpegDecoder final : public RowDecoder, JpegHandle {
 public:
  explicit JpegDecoder(CFile file) : file_(std::move(file)) {
    jpeg_stdio_src(&jpeg, file_.get());
    jpeg_read_header(&jpeg, TRUE);
    if (jpeg.out_color_space != JCS_GRAYSCALE && jpeg.out_color_space != JCS_RGB)
      throw Error("its colours are CMYK; export it as grey or RGB");
    width = static_cast<int>(jpeg.image_width);
    height = static_cast<int>(jpeg.image_height);
    format = {SampleType::kUint8, jpeg.num_components, jpeg.num_components == 3};
    if (jpeg_has_multiple_scans(&jpeg) != 0)  // all of its coefficients stay in memory
      Pixels::check_size(width, height, {SampleType::kUint16, format.samples});
    const double unit_um = jpeg.density_unit == 1 ? 25400 : jpeg.density_unit == 2 ? 1e4 : 0;
    pixel_width_um = jpeg.X_density > 0 ? unit_um / jpeg.X_density : 0;
    pixel_height_um = jpeg.Y_density > 0 ? unit_um / jpeg.Y_density : 0;
  }

  void read_row(std::byte* row) override {
    if (jpeg.output_scanline == 0) jpeg_start_decompress(&jpeg);
    auto* samples = reinterpret_cast<JSAMPROW>(row);
    jpeg_read_scanlines(&jpeg, &samples, 1);
  }

 private:
  CFile file_;
};

}  // namespace

std::unique_ptr<RowDecoder> open_jpeg(CFile file) { return std::make_unique<JpegDecoder>(std::move(file)); }

}  // namespace scanstain
