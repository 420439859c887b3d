#include <openjpeg.h>

#include "io/byte_reader.h"
#include "io/codecs/codecs.h"

namespace scanstain {
namespace {

void require_sound(bool holds) {
  if (!holds) throw Error("its JPEG 2000 data is damaged");
}

/// Checks the SIZ segment, since OpenJPEG sets memory aside for whatever that claims.
Pixels allocate_for(std::string_view codestream, const ExpectedPixels& expected) {
  constexpr uint64_t kMostTiles = 4096;
  ByteReader header(codestream, std::endian::big);
  header.take(8);
  const auto width = header.number<uint32_t>(), height = header.number<uint32_t>();
  const auto origin = header.number<uint64_t>();
  const auto tile_width = header.number<uint32_t>(), tile_height = header.number<uint32_t>();
  header.take(8);
  const int samples = header.number<uint16_t>(), bits = (header.number<uint8_t>() & 0x7F) + 1;
  Pixels pixels = expected.allocate(width, height, samples, is_float(expected.format.type) ? 0 : bits);
  require_sound(origin == 0 && tile_width > 0 && tile_height > 0 &&
                uint64_t{width / tile_width + 1} * (height / tile_height + 1) * samples <= kMostTiles);
  return pixels;
}

template <class Sample>
void copy_component(const opj_image_comp_t& component, int sample, Pixels& pixels) {
  const OPJ_UINT32 width = pixels.rect.width, height = pixels.rect.height;
  require_sound(component.data != nullptr && component.dx > 0 && component.dy > 0 &&
                component.w > (width - 1) / component.dx && component.h > (height - 1) / component.dy);
  Sample* out = reinterpret_cast<Sample*>(pixels.data()) + sample;
  for (size_t y = 0; y < height; ++y) {
    const OPJ_INT32* row = component.data + y / component.dy * component.w;
    for (OPJ_UINT32 x = 0; x < width; ++x, out += pixels.format.samples)
      *out = static_cast<Sample>(row[component.dx == 1 ? x : x / component.dx]);
  }
}

}  // namespace

Pixels decode_jpeg_2000(std::string_view bytes, const ExpectedPixels& expected) {
  // The JP2 boxes that some writers put around the codestream only repeat what the slide says.
  const size_t start = bytes.find("\xFF\x4F\xFF\x51");
  require_sound(start != std::string_view::npos);
  bytes.remove_prefix(start);
  Pixels pixels = allocate_for(bytes, expected);

  const std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)> stream(opj_stream_create(1 << 16, OPJ_TRUE),
                                                                            opj_stream_destroy);
  const std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)> codec(opj_create_decompress(OPJ_CODEC_J2K),
                                                                         opj_destroy_codec);
  if (!stream || !codec) throw std::bad_alloc();
  opj_stream_set_user_data(stream.get(), &bytes, nullptr);
  opj_stream_set_user_data_length(stream.get(), bytes.size());
  opj_stream_set_read_function(stream.get(), [](void* to, OPJ_SIZE_T wanted, void* source) {
    auto& rest = *static_cast<std::string_view*>(source);
    const size_t count = rest.copy(static_cast<char*>(to), wanted);
    rest.remove_prefix(count);
    return count > 0 ? count : ~OPJ_SIZE_T{0};
  });
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  opj_image_t* header = nullptr;
  const bool has_header =
      opj_setup_decoder(codec.get(), &parameters) != 0 && opj_read_header(stream.get(), codec.get(), &header) != 0;
  const std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)> image(header, opj_image_destroy);
  require_sound(has_header && opj_decode(codec.get(), stream.get(), image.get()) != 0 &&
                static_cast<int>(image->numcomps) == pixels.format.samples);
  const int size = sample_bytes(pixels.format.type);
  require_sound(size <= 4);
  for (int sample = 0; sample < pixels.format.samples; ++sample)
    (size == 1   ? copy_component<uint8_t>
     : size == 2 ? copy_component<uint16_t>
                 : copy_component<uint32_t>)(image->comps[sample], sample, pixels);
  return pixels;
}

}  // namespace scanstain
