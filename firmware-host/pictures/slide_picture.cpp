#include "firmware-host/pictures/slide_picture.h"

namespace scanstain {
namespace {

template <class Pixel>
Image16 levels_of(const Image<Pixel>& image, const IntensityRange& range) {
  Image16 shown(image.rect);
  const auto low = static_cast<float>(range.low), scale = static_cast<float>(255 / (range.high - range.low));
  for (size_t i = 0; i < shown.pixels.size(); ++i)
    shown.pixels[i] = static_cast<uint16_t>(std::min(std::max((image.pixels[i] - low) * scale + 0.5F, 0.F), 255.F));
  return shown;
}

}  // namespace

Image16 shown_levels(const Image16& image, const IntensityRange& range) { return levels_of(image, range); }

SlidePicture::Planes sample_planes(const SlideAnalysis& analysis, const Rect& rect, double pixel_size_um) {
  const auto stain = [&](Stain which) {
    return analysis.stains.is_black(which, rect, pixel_size_um)
               ? Image16(rect)
               : quantise(analysis.stains.sample(which, rect, pixel_size_um), 1);
  };
  return {levels_of(analysis.nuclear.sample(rect, pixel_size_um),
                    analysis.nuclear.normalisation.levels.range(RangeRule::kFromBackground)),
          stain(kCd3), stain(kCd8)};
}

std::string differenced_bytes(const SlidePicture::Planes& planes) {
  const size_t area = planes[0].pixels.size();
  std::string bytes(planes.size() * area, '\0');
  char* out = bytes.data();
  uint16_t any = 0;
  for (const Image16& plane : planes) {
    const uint16_t* in = plane.pixels.data();
    any |= in[0];
    out[0] = static_cast<char>(in[0]);
    for (size_t i = 1; i < area; ++i) {
      any |= in[i];
      out[i] = static_cast<char>(in[i] - in[i - 1]);
    }
    out += area;
  }
  return any == 0 ? "" : std::move(bytes);
}

}  // namespace scanstain
