#include "io/pixels.h"

#include <array>
#include <cstring>

#include "common/error.h"

namespace scanstain {
namespace {

/// Calls `visit` with a zero of the C++ type.
template <class Visit>
auto with_type(SampleType type, const Visit& visit) {
  // NOLINTBEGIN(bugprone-branch-clone)
  switch (type) {
    case SampleType::kUint8:
      return visit(uint8_t{});
    case SampleType::kUint16:
      return visit(uint16_t{});
    case SampleType::kUint32:
      return visit(uint32_t{});
    case SampleType::kUint64:
      return visit(uint64_t{});
    case SampleType::kInt8:
      return visit(int8_t{});
    case SampleType::kInt16:
      return visit(int16_t{});
    case SampleType::kInt32:
      return visit(int32_t{});
    case SampleType::kInt64:
      return visit(int64_t{});
    case SampleType::kFloat32:
      return visit(float{});
    default:
      return visit(double{});
  }
  // NOLINTEND(bugprone-branch-clone)
}

template <class Sample, class Value>
void copy_row(const Sample* in, ptrdiff_t stride, const uint8_t* valid, int count, Value* out) {
  const auto value = [](Sample sample) {
    if constexpr (std::is_floating_point_v<Sample>) return std::isfinite(sample) ? static_cast<Value>(sample) : Value{};
    return static_cast<Value>(sample);
  };
  if (valid != nullptr) {
    for (int x = 0; x < count; ++x) out[x] = valid[x] != 0 ? value(in[x * stride]) : out[x];
  } else if (stride == 1) {
    for (int x = 0; x < count; ++x) out[x] = value(in[x]);
  } else {
    for (int x = 0; x < count; ++x) out[x] = value(in[x * stride]);
  }
}

/// Colour slides spend much of their reading here, and one pass with a fixed stride vectorises.
SCANSTAIN_VECTORISED void split_colours(const uint8_t* __restrict in, ptrdiff_t count, uint16_t* __restrict red,
                                        uint16_t* __restrict green, uint16_t* __restrict blue) {
  for (ptrdiff_t x = 0; x < count; ++x) {
    red[x] = in[3 * x];
    green[x] = in[3 * x + 1];
    blue[x] = in[3 * x + 2];
  }
}

template <class Sample>
void ycbcr_to_rgb(Sample* pixel, size_t count, int stride, int bits) {
  const auto middle = static_cast<float>(1 << (bits - 1)), white = 2 * middle - 1;
  for (; count > 0; --count, pixel += stride) {
    const float luma = pixel[0] + 0.5F, blue = pixel[1] - middle, red = pixel[2] - middle;
    const std::array rgb{luma + 1.402F * red, luma - 0.344136F * blue - 0.714136F * red, luma + 1.772F * blue};
    for (int i = 0; i < 3; ++i) pixel[i] = static_cast<Sample>(std::clamp(rgb[i], 0.F, white));
  }
}

}  // namespace

const char* type_name(SampleType type) {
  constexpr std::array kNames{"uint8", "uint16", "uint32", "uint64",  "int8",
                              "int16", "int32",  "int64",  "float32", "float64"};
  return kNames.at(static_cast<size_t>(type));
}

int sample_bytes(SampleType type) {
  return with_type(type, [](auto zero) { return static_cast<int>(sizeof zero); });
}

void Pixels::check_size(double width, double height, const PixelFormat& format) {
  if (width < 1 || height < 1 || width * height * static_cast<double>(format.pixel_bytes()) > kLargestBytes)
    throw Error("it is stored in pieces of ", std::llround(width), " x ", std::llround(height),
                " pixels, past the limit of ", kLargestBytes >> 20,
                " MiB each; export it with tiles of 256 to 2048 pixels");
}

Pixels::Pixels(const Rect& where, const PixelFormat& pixel_format) : rect(where), format(pixel_format) {
  check_size(rect.width, rect.height, format);
  bytes_ = std::make_unique_for_overwrite<std::byte[]>(size_bytes());
}

Pixels Pixels::cropped(const Rect& where) const {
  Pixels part(where, format);
  for (int y = where.y; y < where.bottom(); ++y) std::memcpy(part.row(y), at(where.x, y), part.row_bytes());
  if (!valid.pixels.empty()) part.valid = valid.cropped(where);
  return part;
}

void Pixels::swap_red_and_blue() {
  with_type(format.type, [&](auto zero) {
    auto* pixel = reinterpret_cast<decltype(zero)*>(data());
    for (size_t left = rect.area(); left > 0; --left, pixel += format.samples) std::swap(pixel[0], pixel[2]);
  });
}

void Pixels::convert_from_ycbcr(int bits) {
  if (format.type == SampleType::kUint8)
    ycbcr_to_rgb(reinterpret_cast<uint8_t*>(data()), rect.area(), format.samples, bits);
  else
    ycbcr_to_rgb(reinterpret_cast<uint16_t*>(data()), rect.area(), format.samples, bits);
}

template <class Value>
void Pixels::paste_into(std::span<Image<Value>> images, int first_sample) const {
  const Rect shared = rect.intersection(images.front().rect);
  if (shared.empty()) return;
  with_type(format.type, [&](auto zero) {
    using Sample = decltype(zero);
    for (int y = shared.y; y < shared.bottom(); ++y) {
      const Sample* in = reinterpret_cast<const Sample*>(at(shared.x, y)) + first_sample;
      const uint8_t* mask = valid.pixels.empty() ? nullptr : &valid.at(shared.x, y);
      const auto out = [&](size_t image) { return &images[image].at(shared.x, y); };
      if constexpr (std::is_same_v<Sample, uint8_t> && std::is_same_v<Value, uint16_t>) {
        if (format.samples == 3 && images.size() == 3 && mask == nullptr) {
          split_colours(in, shared.width, out(0), out(1), out(2));
          continue;
        }
      }
      for (size_t i = 0; i < images.size(); ++i) copy_row(in + i, format.samples, mask, shared.width, out(i));
    }
  });
}
template void Pixels::paste_into(std::span<Image16>, int) const;
template void Pixels::paste_into(std::span<Image<double>>, int) const;

}  // namespace scanstain
