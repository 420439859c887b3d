// jxrlib crashes on about a fifth of damaged pictures, so it runs in a process of its own.
#include "common/error.h"
#include "io/codecs/codecs.h"
#include "io/codecs/sheltered.h"

// Last, since it defines min, max and more.
#include <JXRGlue.h>

namespace scanstain {
namespace {

struct Request {
  uint64_t compressed_bytes;
  uint32_t most_width, most_height;
  uint64_t pixel_bits;
};

/// The pixels follow it.
struct Reply {
  uint32_t width, height;
  int samples, sample_bits, is_float, is_bgr;
};

bool answer(const ProcessLink& link) {
  static std::vector<U8> compressed, pixels;
  Request request{};
  if (!link.receive(&request, sizeof request)) return false;
  compressed.resize(request.compressed_bytes);
  WMPStream* stream = nullptr;
  PKImageDecode* decoder = nullptr;
  if (!link.receive(compressed.data(), compressed.size()) ||
      Failed(CreateWS_Memory(&stream, compressed.data(), compressed.size())) ||
      Failed(PKImageDecode_Create_WMP(&decoder)) || Failed(decoder->Initialize(decoder, stream)))
    return false;
  PKPixelInfo format{&decoder->guidPixFormat};
  if (Failed(PixelFormatLookup(&format, LOOKUP_FORWARD)) || format.cbitUnit != request.pixel_bits ||
      decoder->uWidth > request.most_width || decoder->uHeight > request.most_height)
    return false;
  const Reply reply{decoder->uWidth,
                    decoder->uHeight,
                    static_cast<int>(format.uSamplePerPixel),
                    static_cast<int>(format.uBitsPerSample),
                    format.bdBitDepth == BD_32F,
                    (format.grBit & PK_pixfmtBGR) != 0};
  const U32 row_bytes = reply.width * (format.cbitUnit / 8);
  pixels.resize(size_t{row_bytes} * reply.height);
  const PKRect whole{0, 0, static_cast<I32>(reply.width), static_cast<I32>(reply.height)};
  if (Failed(decoder->Copy(decoder, &whole, pixels.data(), row_bytes))) return false;
  decoder->Release(&decoder);
  stream->Close(&stream);
  return link.send(&reply, sizeof reply) && link.send(pixels.data(), pixels.size());
}

std::optional<Pixels> ask(const ProcessLink& link, std::string_view bytes, const ExpectedPixels& expected) {
  const Rect most = expected.rect.grown(ExpectedPixels::kSlackPx / 2);
  const Request request{bytes.size(), static_cast<uint32_t>(most.width), static_cast<uint32_t>(most.height),
                        8 * expected.format.pixel_bytes()};
  Reply reply{};
  if (!link.send(&request, sizeof request) || !link.send(bytes.data(), bytes.size()) ||
      !link.receive(&reply, sizeof reply) || (reply.is_float != 0) != is_float(expected.format.type))
    return std::nullopt;
  Pixels pixels = expected.allocate(reply.width, reply.height, reply.samples, reply.sample_bits);
  if (!link.receive(pixels.data(), pixels.size_bytes())) return std::nullopt;
  if (reply.is_bgr != 0 && reply.samples >= 3) pixels.swap_red_and_blue();
  return pixels;
}

}  // namespace

Pixels decode_jpeg_xr(std::string_view bytes, const ExpectedPixels& expected) {
  thread_local std::unique_ptr<ShelteredProcess> idle;
  // One that has been used may have ended since, so only a new one's failure counts.
  for (std::unique_ptr<ShelteredProcess> process = std::move(idle);; process.reset()) {
    const bool is_new = !process;
    if (is_new) process = std::make_unique<ShelteredProcess>(answer);
    if (std::optional<Pixels> pixels = ask(process->link(), bytes, expected)) {
      idle = std::move(process);
      return std::move(*pixels);
    }
    if (is_new) throw Error("its JPEG XR data is damaged, or not of the stated size and type");
  }
}

}  // namespace scanstain
