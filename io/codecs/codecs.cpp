#include "io/codecs/codecs.h"

#include <zstd.h>

#include "common/error.h"

namespace scanstain {

Pixels ExpectedPixels::allocate(int64_t width, int64_t height, int samples, int bits) const {
  if (width < 1 || height < 1 || width > rect.width + kSlackPx || height > rect.height + kSlackPx ||
      samples != format.samples || bits < 1 || bits > 8 * sample_bytes(format.type))
    throw Error("the compressed picture is not of the stated size and type");
  return {{rect.x, rect.y, static_cast<int>(width), static_cast<int>(height)}, format};
}

Pixels RowDecoder::read_all(const ExpectedPixels& expected) {
  Pixels pixels = expected.allocate(width, height, format.samples,
                                    format.type == expected.format.type ? 8 * sample_bytes(format.type) : 0);
  for (int pass = 0; pass < passes; ++pass)
    for (int y = pixels.rect.y; y < pixels.rect.bottom(); ++y) read_row(pixels.row(y));
  return pixels;
}

std::optional<size_t> decode_zstd(std::string_view bytes, std::span<std::byte> plain) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  const size_t count = ZSTD_decompressDCtx(context.get(), plain.data(), plain.size(), bytes.data(), bytes.size());
  return ZSTD_isError(count) != 0 ? std::nullopt : std::optional(count);
}

CFile memory_file(std::string_view bytes) {
  CFile file(fmemopen(const_cast<char*>(bytes.data()), bytes.size(), "r"), fclose);
  if (!file) throw Error("the compressed picture is empty");
  return file;
}

}  // namespace scanstain
