#include "io/readers/tiff_plane.h"

#include <cstring>

#include "io/codecs/codecs.h"
#include "io/codecs/deflate.h"
#include "io/codecs/lzw.h"
#include "io/readers/tiff_samples.h"

namespace scanstain {
namespace {

/// Those before kLibtiff are faster without it; it also stops before deflate's checksum, and so passes damage as
/// pixels. It lacks those after, which give whole pictures.
enum class Codec { kNone, kDeflate, kLzw, kZstd, kLibtiff, kDeepJpeg, kJpeg2000, kJpegXr, kPng };

constexpr int kAperioYcbcr = 33003;

Codec codec_for(int code, int bits) {
  if (code == COMPRESSION_NONE) return Codec::kNone;
  if (code == COMPRESSION_ADOBE_DEFLATE || code == COMPRESSION_DEFLATE) return Codec::kDeflate;
  if (code == COMPRESSION_LZW) return Codec::kLzw;
  if (code == COMPRESSION_ZSTD) return Codec::kZstd;
  if (code == COMPRESSION_JPEG && bits > 8) return Codec::kDeepJpeg;
  if ((code >= kAperioYcbcr && code <= 33005) || code == COMPRESSION_JP2000) return Codec::kJpeg2000;
  if (code == 22610 || code == 34934) return Codec::kJpegXr;
  if (code == 34933) return Codec::kPng;
  if (code != COMPRESSION_OJPEG && TIFFIsCODECConfigured(code) != 0) return Codec::kLibtiff;
  throw Error("its compression (code ", code, ") is unsupported; export it with LZW or deflate");
}

/// A chunk is a tile or a strip.
class TiffPlane final : public Plane {
 public:
  TiffPlane(std::shared_ptr<const TiffFile> tiff, uint64_t offset, const TiffDirectory& tags, int following)
      : tiff_(std::move(tiff)),
        directory_offset_(offset),
        samples_(tags.field<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1),
                 tags.field<uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT)),
        compression_(tags.field<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE)),
        codec_(codec_for(compression_, samples_.bits)),
        is_tiled_(TIFFIsTiled(tags.handle()) != 0) {
    bounds = checked_bounds(tags.field<uint32_t>(TIFFTAG_IMAGEWIDTH), tags.field<uint32_t>(TIFFTAG_IMAGELENGTH));
    read_colours(tags);
    read_grid(tags);
    if (codec_ > Codec::kNone && codec_ < Codec::kLibtiff)
      predictor_ = tags.field<uint16_t>(TIFFTAG_PREDICTOR, PREDICTOR_NONE);
    if (codec_ == Codec::kDeepJpeg) jpeg_tables_ = tags.array(TIFFTAG_JPEGTABLES, TIFF_UNDEFINED);
    has_reversed_bits_ = tags.field<uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB && codec_ < Codec::kLibtiff;
    if (following > 0 && !is_raw_rows()) throw Error("it is truncated: it has fewer pages than it claims");
    shift_bytes_ = following * row_bytes() * bounds.height * (has_samples_apart ? format.samples : 1);
    read_chunks(tags);
  }

  Pixels decode(const Piece& piece, int sample) const override {
    const Rect rect = is_tiled_ ? Rect{piece.rect.x, piece.rect.y, chunk_width_, chunk_height_} : piece.rect;
    const size_t first =
        (has_samples_apart ? sample * chunks_a_sample_ : 0) + (is_tiled_ ? piece.index : rect.y / chunk_height_);
    if (chunks_[first].bytes == 0) {
      Pixels empty(piece.rect, chunk_format_);
      std::memset(empty.data(), 0, empty.size_bytes());
      return empty;
    }
    Pixels pixels = codec_ >= Codec::kDeepJpeg ? decode_picture(first, rect) : decode_rows(first, rect);
    if (!pixels.rect.contains(piece.rect)) throw Error("it is damaged: a compressed picture is too small");
    if (is_ycbcr_) pixels.convert_from_ycbcr(samples_.bits);
    return pixels;
  }

 private:
  struct Chunk {
    uint64_t offset, bytes;
  };

  bool is_raw_rows() const { return codec_ == Codec::kNone && !is_tiled_; }
  size_t row_samples() const { return static_cast<size_t>(chunk_width_) * chunk_format_.samples; }
  size_t row_bytes() const { return samples_.row_bytes(row_samples()); }

  void read_colours(const TiffDirectory& tags) {
    const int samples = tags.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
    if (samples < 1 || samples > kMaxChannels) throw Error("it claims ", samples, " samples a pixel");
    // A palette is how ImageJ saves a channel's display colour; the stored numbers are the intensities.
    const int colours = tags.field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    if (colours > PHOTOMETRIC_PALETTE && colours != PHOTOMETRIC_YCBCR && colours != PHOTOMETRIC_MASK)
      throw Error("its colours are CMYK, Lab or raw; export it as grey or RGB");
    const std::string_view extras = tags.array(TIFFTAG_EXTRASAMPLES, TIFF_SHORT);
    format = {samples_.type, samples, samples >= 3 && (colours == PHOTOMETRIC_RGB || colours == PHOTOMETRIC_YCBCR),
              samples > 1 && extras.size() == 2 && extras[0] != EXTRASAMPLE_UNSPECIFIED,
              colours == PHOTOMETRIC_MINISWHITE};
    has_samples_apart = samples > 1 && tags.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    chunk_format_ = has_samples_apart ? PixelFormat{format.type} : format;

    // Bio-Formats uses Aperio's code for plain RGB, and libtiff converts its own JPEG.
    const bool is_converted = compression_ == COMPRESSION_JPEG && codec_ == Codec::kLibtiff && !has_samples_apart;
    is_ycbcr_ = format.is_colour && ((colours == PHOTOMETRIC_YCBCR && !is_converted) ||
                                     (compression_ == kAperioYcbcr && tags.description().starts_with("Aperio")));
    uint16_t across = 1, down = 1;
    if (is_ycbcr_ && codec_ <= Codec::kLibtiff)
      TIFFGetFieldDefaulted(tags.handle(), TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
    if (is_ycbcr_ && (across != 1 || down != 1 || has_samples_apart || format.type > SampleType::kUint16))
      throw Error("its colours are an unusual kind of YCbCr; export it as grey or RGB");
  }

  void read_grid(const TiffDirectory& tags) {
    const uint32_t width = is_tiled_ ? tags.field<uint32_t>(TIFFTAG_TILEWIDTH) : bounds.width;
    const uint32_t height = is_tiled_ ? tags.field<uint32_t>(TIFFTAG_TILELENGTH)
                                      : std::min<uint32_t>(tags.field(TIFFTAG_ROWSPERSTRIP, UINT32_MAX), bounds.height);
    Pixels::check_size(width, is_raw_rows() ? std::min(height, 1U) : height, chunk_format_);
    if (tags.field<uint32_t>(TIFFTAG_IMAGEDEPTH, 1) != 1) throw Error("its pages are volumes; export it as planes");
    piece_width = chunk_width_ = static_cast<int>(width);
    piece_height = chunk_height_ = static_cast<int>(height);
    chunks_a_sample_ = bounds.tiles(chunk_width_, chunk_height_).area();
    if (!is_tiled_ && codec_ <= Codec::kLibtiff) cut_into_bands(is_raw_rows() ? 1 : chunk_height_);
  }

  void read_chunks(const TiffDirectory& tags) {
    const uint64_t size = tiff_->file->size_bytes(),
                   count = chunks_a_sample_ * (has_samples_apart ? format.samples : 1);
    if (count > size / 2) throw Error("it is truncated or damaged: it claims ", count, " tiles or strips");
    const bool is_aperio = tags.description().starts_with("Aperio");
    for (uint32_t index = 0; index < count; ++index) {
      Chunk chunk{TIFFGetStrileOffset(tags.handle(), index), TIFFGetStrileByteCount(tags.handle(), index)};
      // Writers leave out empty tiles by zeroing both numbers; Aperio's zero only the size.
      const bool may_be_empty = is_tiled_ && (chunk.offset == 0 || is_aperio);
      if (chunk.bytes == 0 ? !may_be_empty : chunk.offset == 0)
        throw Error("it is damaged or unfinished: some of its pixels are missing");
      if (is_raw_rows())
        chunk.bytes =
            row_bytes() * std::min<uint64_t>(chunk_height_, bounds.height - index % chunks_a_sample_ * chunk_height_);
      if (chunk.offset > size || chunk.bytes > size || chunk.offset + shift_bytes_ + chunk.bytes > size)
        throw Error("it is truncated: its pixels run past its ", size, " bytes; copy it again");
      chunks_.push_back({chunk.offset + shift_bytes_, chunk.bytes});
    }
  }

  /// Valid until this thread's next call.
  std::string_view stored_bytes(size_t chunk) const {
    thread_local std::string bytes;
    const uint64_t count = std::min(chunks_[chunk].bytes, 4 * row_bytes() * chunk_height_ + (1 << 20));
    if (bytes.size() < count) bytes.resize(count);
    tiff_->file->read(chunks_[chunk].offset, bytes.data(), count);
    if (has_reversed_bits_) TIFFReverseBits(reinterpret_cast<uint8_t*>(bytes.data()), static_cast<tmsize_t>(count));
    return {bytes.data(), count};
  }

  Pixels decode_picture(size_t chunk, const Rect& rect) const {
    const std::string_view bytes = stored_bytes(chunk);
    const ExpectedPixels expected{{rect.x, rect.y, chunk_width_, chunk_height_}, chunk_format_};
    if (codec_ == Codec::kDeepJpeg) return decode_deep_jpeg(jpeg_tables_, bytes, expected);
    if (codec_ == Codec::kJpeg2000) return decode_jpeg_2000(bytes, expected);
    if (codec_ == Codec::kJpegXr) return decode_jpeg_xr(bytes, expected);
    return open_png(memory_file(bytes))->read_all(expected);
  }

  Pixels decode_rows(size_t chunk, const Rect& rect) const {
    Pixels pixels(rect, chunk_format_);
    const auto narrow =
        std::make_unique_for_overwrite<std::byte[]>(samples_.need_widening() ? row_bytes() * rect.height : 0);
    std::byte* const start = samples_.need_widening() ? narrow.get() : pixels.data();
    for (int done = 0, rows = 0; done < rect.height; done += rows, ++chunk) {
      const int skipped = (rect.y + done) % chunk_height_;
      rows = std::min(chunk_height_ - skipped, rect.height - done);
      const std::span to(start + done * row_bytes(), rows * row_bytes());
      if (codec_ == Codec::kLibtiff) {
        decode_with_libtiff(chunk, to);
        continue;
      }
      codec_ == Codec::kNone ? read_raw(chunk, skipped, to) : decompress(chunk, to);
      samples_.restore(to, row_samples(), chunk_format_.samples, predictor_, tiff_->byte_order == std::endian::big);
    }
    for (int row = 0; samples_.need_widening() && row < rect.height; ++row)
      samples_.widen(start + row * row_bytes(), row_samples(), pixels.row(rect.y + row));
    return pixels;
  }

  void read_raw(size_t chunk, int skipped_rows, std::span<std::byte> to) const {
    if (chunks_[chunk].bytes < to.size()) throw Error("it is damaged: a tile is too short");
    tiff_->file->read(chunks_[chunk].offset + skipped_rows * row_bytes(), to.data(), to.size());
    if (has_reversed_bits_) TIFFReverseBits(reinterpret_cast<uint8_t*>(to.data()), std::ssize(to));
  }

  void decompress(size_t chunk, std::span<std::byte> to) const {
    const std::string_view bytes = stored_bytes(chunk);
    // The last strip may be as long as the others.
    const size_t room = codec_ == Codec::kLzw ? to.size() : row_bytes() * chunk_height_;
    const auto longer = std::make_unique_for_overwrite<std::byte[]>(room > to.size() ? room : 0);
    const std::span target = room > to.size() ? std::span(longer.get(), room) : to;
    const bool is_whole = codec_ == Codec::kLzw    ? decode_lzw(bytes, to)
                          : codec_ == Codec::kZstd ? decode_zstd(bytes, target) >= to.size()
                                                   : inflate(std::as_bytes(std::span(bytes)), target) >= to.size();
    if (!is_whole) throw Error("it is damaged");
    if (room > to.size()) std::memcpy(to.data(), longer.get(), to.size());
  }

  void decode_with_libtiff(size_t chunk, std::span<std::byte> to) const {
    std::unique_lock lock(mutex_);
    std::unique_ptr<TiffDirectory> directory = idle_.empty() ? nullptr : std::move(idle_.back());
    if (directory) idle_.pop_back();
    lock.unlock();
    if (!directory) {
      directory = std::make_unique<TiffDirectory>(*tiff_, directory_offset_);
      if (compression_ == COMPRESSION_JPEG) TIFFSetField(directory->handle(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    }
    directory->decode(chunk, to.data(), to.size());
    lock.lock();
    idle_.push_back(std::move(directory));
  }

  const std::shared_ptr<const TiffFile> tiff_;
  const uint64_t directory_offset_;
  const TiffSamples samples_;
  const int compression_;
  const Codec codec_;
  const bool is_tiled_;
  bool is_ycbcr_ = false, has_reversed_bits_ = false;
  int predictor_ = PREDICTOR_NONE, chunk_width_ = 0, chunk_height_ = 0;
  uint64_t shift_bytes_ = 0, chunks_a_sample_ = 0;
  PixelFormat chunk_format_;
  std::string jpeg_tables_;
  std::vector<Chunk> chunks_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<TiffDirectory>> idle_;
};

}  // namespace

std::shared_ptr<const Plane> open_tiff_plane(const std::shared_ptr<const TiffFile>& tiff, uint64_t directory_offset,
                                             int following) {
  return std::make_shared<TiffPlane>(tiff, directory_offset, TiffDirectory(*tiff, directory_offset), following);
}

SlideInfo describe_page(const TiffDirectory& page) {
  const Rect bounds =
      checked_bounds(page.field<uint32_t>(TIFFTAG_IMAGEWIDTH), page.field<uint32_t>(TIFFTAG_IMAGELENGTH));
  const auto unit = page.field<uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
  const double unit_um = unit == RESUNIT_CENTIMETER ? 1e4 : unit == RESUNIT_INCH ? 25400 : 0;
  return {.width = bounds.width,
          .height = bounds.height,
          .pixel_size_um = microscopic(unit_um / page.field<float>(TIFFTAG_XRESOLUTION)),
          .pixel_height_um = microscopic(unit_um / page.field<float>(TIFFTAG_YRESOLUTION))};
}

}  // namespace scanstain
