#include "io/tiff_file.h"

#include <array>
#include <cstdarg>
#include <memory>
#include <mutex>
#include <utility>

#include "common/error.h"
#include "io/deflate.h"
#include "io/slide.h"

namespace scanstain {
namespace {

constexpr double kMaxChunkMib = 512;

// libtiff before 4.5 has only global handlers.
thread_local std::string complaint;

std::string formatted(const char* format, va_list arguments) {
  std::array<char, 300> message{};
  vsnprintf(message.data(), message.size(), format, arguments);
  return message.data();
}

void on_error(const char*, const char* format, va_list arguments) {
  if (complaint.empty()) complaint = formatted(format, arguments);
}

/// libtiff only warns about some damage, and carries on with invented pixels or without the metadata.
void on_warning(const char* module, const char* format, va_list arguments) {
  const std::string message = formatted(format, arguments);
  const auto has = [&](const char* words) { return message.find(words) != std::string::npos; };
  const bool lost_index = has("Incorrect count") && (has("Offsets") || has("ByteCounts"));
  const bool lost_pixels = module != nullptr && std::string_view(module) == "JPEGLib";
  if (complaint.empty() && (lost_index || lost_pixels || has("IO error"))) complaint = message;
}

void throw_if_failed(bool failed, const char* what) {
  if (!failed && complaint.empty()) return;
  const std::string detail = std::exchange(complaint, {});
  throw Error(what, detail.empty() ? "" : " (" + detail + ")");
}

template <class Sample>
void copy_samples(const std::byte* bytes, ptrdiff_t row_samples, ptrdiff_t stride, int sample, Image16& to) {
  for (int row = 0; row < to.rect.height; ++row) {
    const Sample* in = reinterpret_cast<const Sample*>(bytes) + row * row_samples + sample;
    uint16_t* out = &to.at(to.rect.x, to.rect.y + row);
    if (stride == 1)
      std::copy_n(in, to.rect.width, out);
    else
      for (int x = 0; x < to.rect.width; ++x) out[x] = in[x * stride];
  }
}

template <class Sample>
void undo_predictor(std::byte* bytes, ptrdiff_t rows, ptrdiff_t row_samples, ptrdiff_t stride) {
  for (auto* row = reinterpret_cast<Sample*>(bytes); rows > 0; --rows, row += row_samples) {
    for (ptrdiff_t first = 0; first < stride; ++first) {
      Sample sum = 0;
      for (ptrdiff_t i = first; i < row_samples; i += stride) row[i] = sum += row[i];
    }
  }
}

}  // namespace

TiffFile::TiffFile(const Path& path) : file_bytes_(File(path, File::Mode::kRead).size_bytes()) {
  static std::once_flag handlers;
  std::call_once(handlers, [] {
    TIFFSetErrorHandler(on_error);
    TIFFSetWarningHandler(on_warning);
  });
  complaint.clear();
  tiff_ = TIFFOpen(path.c_str(), "rm");  // m: not mapped, so that a large file does not count as memory
  if (tiff_ != nullptr && !complaint.empty()) TIFFClose(tiff_);
  throw_if_failed(tiff_ == nullptr, "it is not a TIFF file, or it is truncated or damaged");
}

TiffFile::~TiffFile() { TIFFClose(tiff_); }

bool TiffFile::select(int directory, int level) {
  constexpr const char* kDamaged = "it is truncated or damaged";
  complaint.clear();
  if (directory == directory_ && level == level_) return true;
  if (std::exchange(level_, 0) > 0 || directory < directory_) {
    throw_if_failed(TIFFSetDirectory(tiff_, directory) != 1, kDamaged);
    directory_ = directory;
  }
  for (; directory_ < directory; ++directory_) {
    if (TIFFLastDirectory(tiff_) != 0) return false;
    throw_if_failed(TIFFReadDirectory(tiff_) != 1, kDamaged);
  }
  if (level == 0) return true;
  uint16_t count = 0;
  uint64_t* offsets = nullptr;
  if (TIFFGetField(tiff_, TIFFTAG_SUBIFD, &count, &offsets) != 1 || level > count) return false;
  level_ = level;
  throw_if_failed(TIFFSetSubDirectory(tiff_, offsets[level - 1]) != 1, kDamaged);
  return true;
}

TiffLayout TiffFile::checked_layout() const {
  const auto width = field<uint32_t>(TIFFTAG_IMAGEWIDTH), height = field<uint32_t>(TIFFTAG_IMAGELENGTH);
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxSidePx || 1e-9 * width * height > kMaxGigapixels)
    throw Error("it claims to be ", width, " x ", height, " pixels; the limits are ", kMaxSidePx, " a side and ",
                kMaxGigapixels, " gigapixels");
  const int bits = field<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1), samples = field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  const auto format = field<uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  if ((bits != 8 && bits != 16) || format != SAMPLEFORMAT_UINT)
    throw Error("its pixels are ", bits, "-bit ",
                format == SAMPLEFORMAT_UINT  ? "integers"
                : format == SAMPLEFORMAT_INT ? "signed integers"
                                             : "floats",
                "; export it as unsigned 8-bit or 16-bit");
  if (samples < 1 || samples > kMaxChannels) throw Error("it claims ", samples, " samples a pixel");
  const auto colour = field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  // A palette is how ImageJ saves a channel's display colour; the stored numbers are the intensities.
  if (colour != PHOTOMETRIC_MINISBLACK && colour != PHOTOMETRIC_RGB && colour != PHOTOMETRIC_PALETTE)
    throw Error("its pixels are inverted or YCbCr colours; export it as plain intensities");
  if (const auto codec = field<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE); TIFFIsCODECConfigured(codec) == 0)
    throw Error("libtiff cannot decode its compression (code ", codec, "); export it with LZW or deflate");

  const bool tiled = TIFFIsTiled(tiff_) != 0;
  const bool interleaved = field<uint16_t>(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_CONTIG;
  const auto chunk_width = tiled ? field<uint32_t>(TIFFTAG_TILEWIDTH) : width;
  const auto chunk_height =
      tiled ? field<uint32_t>(TIFFTAG_TILELENGTH) : std::min(height, field<uint32_t>(TIFFTAG_ROWSPERSTRIP, height));
  const double chunk_mib = 2.0 * chunk_width * chunk_height * (interleaved ? samples : 1) / (1 << 20);
  if (chunk_mib == 0 || chunk_mib > kMaxChunkMib)
    throw Error("it is stored in pieces of ", chunk_width, " x ", chunk_height, " pixels, past the limit of ",
                kMaxChunkMib, " MiB each; export it with tiles of 256 to 2048 pixels");
  const TiffLayout layout{static_cast<int>(width),       static_cast<int>(height),       bits,  samples,
                          static_cast<int>(chunk_width), static_cast<int>(chunk_height), tiled, interleaved};
  check_chunks(layout);
  return layout;
}

void TiffFile::check_chunks(const TiffLayout& layout) const {
  const uint32_t chunks = layout.tiled ? TIFFNumberOfTiles(tiff_) : TIFFNumberOfStrips(tiff_);
  for (uint32_t chunk = 0; chunk < chunks; ++chunk) {
    const uint64_t offset = TIFFGetStrileOffset(tiff_, chunk), bytes = TIFFGetStrileByteCount(tiff_, chunk);
    if (offset > file_bytes_ || bytes > file_bytes_ - offset)
      throw Error("it is truncated: its pixels run past its ", file_bytes_, " bytes; copy it again");
    // Writers leave out empty tiles by zeroing both numbers.
    if ((offset == 0) != (bytes == 0) || (bytes == 0 && !layout.tiled))
      throw Error("it is damaged or unfinished: some of its pixels are missing");
  }
}

tmsize_t TiffFile::read_deflated(const TiffLayout& layout, uint32_t index, std::byte* to) {
  const tmsize_t room = layout.row_bytes() * layout.chunk_height;
  const auto stored = static_cast<tmsize_t>(std::min<uint64_t>(TIFFGetStrileByteCount(tiff_, index), 2 * room + 1024));
  const auto compressed = std::make_unique_for_overwrite<std::byte[]>(stored);
  const auto predictor = field<uint16_t>(TIFFTAG_PREDICTOR, PREDICTOR_NONE);
  if ((layout.tiled ? TIFFReadRawTile : TIFFReadRawStrip)(tiff_, index, compressed.get(), stored) != stored ||
      predictor > PREDICTOR_HORIZONTAL)
    return 0;
  const auto bytes =
      static_cast<tmsize_t>(inflate(std::span(compressed.get(), stored), std::span(to, room)).value_or(0));
  if (layout.bits == 16 && TIFFIsByteSwapped(tiff_) != 0)
    TIFFSwabArrayOfShort(reinterpret_cast<uint16_t*>(to), bytes / 2);
  if (predictor == PREDICTOR_HORIZONTAL)
    (layout.bits == 8 ? undo_predictor<uint8_t> : undo_predictor<uint16_t>)(to, bytes / layout.row_bytes(),
                                                                            layout.row_stride(), layout.pixel_stride());
  return bytes;
}

Image16 TiffFile::read_chunk(const TiffLayout& layout, int column, int row, int sample) {
  const Rect whole{column * layout.chunk_width, row * layout.chunk_height, layout.chunk_width, layout.chunk_height};
  const Rect rect = whole.intersection({0, 0, layout.width, layout.height});
  const auto plane = static_cast<uint16_t>(layout.interleaved ? 0 : sample);
  const uint32_t index =
      layout.tiled ? TIFFComputeTile(tiff_, rect.x, rect.y, 0, plane) : TIFFComputeStrip(tiff_, rect.y, plane);
  if (TIFFGetStrileByteCount(tiff_, index) == 0) return Image16(rect);

  const tmsize_t bytes = layout.row_bytes() * (layout.tiled ? whole.height : rect.height);
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(layout.row_bytes() * whole.height);
  complaint.clear();
  const auto codec = field<uint16_t>(TIFFTAG_COMPRESSION);
  const tmsize_t decoded =
      codec == COMPRESSION_ADOBE_DEFLATE || codec == COMPRESSION_DEFLATE
          ? read_deflated(layout, index, buffer.get())
          : (layout.tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff_, index, buffer.get(), bytes);
  if (decoded < bytes || !complaint.empty())
    throw_if_failed(true, text("its pixels at (", rect.x, ", ", rect.y, ") are damaged").c_str());
  Image16 chunk(rect);
  (layout.bits == 8 ? copy_samples<uint8_t> : copy_samples<uint16_t>)(buffer.get(), layout.row_stride(),
                                                                      layout.pixel_stride(),
                                                                      layout.interleaved ? sample : 0, chunk);
  return chunk;
}

ImageF TiffFile::read_floats() {
  constexpr double kMostPixels = 1 << 24;
  if (field<uint16_t>(TIFFTAG_BITSPERSAMPLE) != 32 || field<uint16_t>(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_IEEEFP ||
      field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1) != 1)
    throw Error("it must have one channel of float32; for a slide, use scanstain stain");
  const auto width = field<uint32_t>(TIFFTAG_IMAGEWIDTH), height = field<uint32_t>(TIFFTAG_IMAGELENGTH);
  const bool tiled = TIFFIsTiled(tiff_) != 0;
  const auto chunk_width = field<uint32_t>(TIFFTAG_TILEWIDTH, width);
  const auto chunk_height =
      tiled ? field<uint32_t>(TIFFTAG_TILELENGTH) : std::min(height, field<uint32_t>(TIFFTAG_ROWSPERSTRIP, height));
  for (const double pixels : {1.0 * width * height, 1.0 * chunk_width * chunk_height})
    if (pixels < 1 || pixels > kMostPixels)
      throw Error("it is empty, or has more than the limit of 4096 x 4096 pixels");
  ImageF plane({0, 0, static_cast<int>(width), static_cast<int>(height)});
  ImageF chunk({0, 0, static_cast<int>(chunk_width), static_cast<int>(chunk_height)});
  uint32_t index = 0;
  complaint.clear();
  for_each_pixel(plane.rect.tiles(chunk.rect.width, chunk.rect.height), [&](int column, int row) {
    chunk.rect.x = column * chunk.rect.width;
    chunk.rect.y = row * chunk.rect.height;
    const auto bytes =
        static_cast<tmsize_t>(sizeof(float) * (tiled ? chunk.rect : chunk.rect.intersection(plane.rect)).area());
    throw_if_failed(
        (tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff_, index++, chunk.pixels.data(), bytes) < bytes,
        "its pixels are truncated or damaged");
    plane.paste(chunk);
  });
  return plane;
}

}  // namespace scanstain
