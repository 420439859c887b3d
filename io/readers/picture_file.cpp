#include <mutex>

#include "io/codecs/codecs.h"
#include "io/readers/slide_file.h"

namespace scanstain {
namespace {

/// PNG and JPEG can only be decoded from the top, so the first read unpacks the picture into a nameless file.
class PicturePlane final : public Plane {
 public:
  PicturePlane(Path path, bool is_png) : path_(std::move(path)), is_png_(is_png) {}

  std::unique_ptr<RowDecoder> open() const {
    CFile file(fopen(path_.c_str(), "rbe"), fclose);
    if (!file) throw Error("it has gone");
    return is_png_ ? open_png(std::move(file)) : open_jpeg(std::move(file));
  }

  void describe(const RowDecoder& picture) {
    bounds = checked_bounds(picture.width, picture.height);
    format = picture.format;
    cut_into_bands(1);
  }

  Pixels decode(const Piece& piece, int) const override {
    Pixels band(piece.rect, format);
    unpacked().read(piece.rect.y * band.row_bytes(), band.data(), band.size_bytes());
    return band;
  }

 private:
  const File& unpacked() const {
    const std::lock_guard lock(mutex_);
    if (rows_) return *rows_;
    const std::unique_ptr<RowDecoder> picture = open();
    if (Rect{0, 0, picture->width, picture->height} != bounds || picture->format.pixel_bytes() != format.pixel_bytes())
      throw Error("it has changed");
    auto rows = std::make_unique<File>(std::filesystem::temp_directory_path(), File::Mode::kScratch);
    for (int pass = 0; pass < picture->passes; ++pass) {
      for (const Piece& piece : pieces(bounds)) {
        Pixels band(piece.rect, format);
        const uint64_t offset = piece.rect.y * band.row_bytes();
        if (pass > 0) rows->read(offset, band.data(), band.size_bytes());
        for (int y = band.rect.y; y < band.rect.bottom(); ++y) picture->read_row(band.row(y));
        rows->write(offset, band.data(), band.size_bytes());
      }
    }
    return *(rows_ = std::move(rows));
  }

  const Path path_;
  const bool is_png_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<File> rows_;
};

}  // namespace

SlideFile open_picture(const Path& path, const SharedFile& file, bool is_png) {
  constexpr uint64_t kMostPixelsAByte = 8 * 1032;  // deflate's best, at one bit a pixel; JPEG's is less
  const auto plane = std::make_shared<PicturePlane>(path, is_png);
  const std::unique_ptr<RowDecoder> picture = plane->open();
  plane->describe(*picture);
  if (plane->bounds.area() / kMostPixelsAByte > file->size_bytes())
    throw Error("it is truncated: it claims ", picture->width, " x ", picture->height, " pixels in ",
                file->size_bytes(), " bytes");
  return single_scene(is_png ? "PNG" : "JPEG",
                      {.info = {.width = picture->width,
                                .height = picture->height,
                                .pixel_size_um = microscopic(picture->pixel_width_um),
                                .pixel_height_um = microscopic(picture->pixel_height_um)},
                       .plane = [plane](int, int, int) { return std::shared_ptr<const Plane>(plane); }});
}

}  // namespace scanstain
