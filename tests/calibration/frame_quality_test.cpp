#include "calibration/frame_quality.h"

#include "common/resample.h"
#include "tests/support/images.h"
#include "tests/support/testing.h"
#include "tools/synthetic_slide.h"

namespace scanstain::testing {
namespace {

FrameQuality judge(const Image16& frame, double pixel_um) {
  return judge_frame(frame.rect.width, frame.rect.height, pixel_um,
                     [&](const Rect& part) { return frame.cropped(part); });
}

Image16 tissue(double pixel_um) {
  const int side = round_int(300 / pixel_um);
  Image16 frame = SyntheticSlide({3 * side, 3 * side, pixel_um}).read(0, {side, side, side, side});
  frame.rect = {0, 0, side, side};
  return frame;
}

}  // namespace

TEST_CASE("focus and saturation are judged alike at any pixel size", "[calibration]") {
  const double pixel_um = GENERATE(0.227, 0.5, 1.0, 2.0);
  const Image16 sharp = tissue(pixel_um);
  const FrameQuality good = judge(sharp, pixel_um);
  CHECK((good.has_structure && !good.is_blurred && !good.is_saturated));

  const double step = 10 / pixel_um;
  const Rect coarse = sharp.rect.scaled(1 / step).grown(2);
  const ImageF smooth = resample(resample(sharp.cropped<float>(resample_footprint(coarse, step), 500), coarse, step),
                                 sharp.rect, 1 / step);
  CHECK(
      judge(drawn(sharp.rect, [&](int x, int y) { return smooth.at(x, y) + 10 * hashed_bell(1, smooth.index(x, y)); }),
            pixel_um)
          .is_blurred);

  for (const int ceiling : {4095, 16383, 65520, 65535})
    CHECK(judge(drawn(sharp.rect, [&](int x, int y) { return std::min(ceiling, ceiling / 1000 * sharp.at(x, y)); }),
                pixel_um)
              .is_saturated);
}

TEST_CASE("glass and tiny frames are not out of focus", "[calibration]") {
  const Rect rect{0, 0, 900, 700};
  for (const double noise : {0, 1, 20}) {
    const FrameQuality glass =
        judge(drawn(rect, [&](int x, int y) { return 400 - 0.1 * x + noise * hashed_bell(2, 900 * y + x); }), 0.325);
    CHECK((!glass.has_structure && !glass.is_blurred && !glass.is_saturated));
  }
  for (const int side : {1, 2, 5, 30}) CHECK_FALSE(judge(noise_image({0, 0, side, side}, 3, 4000), 0.1).is_blurred);
}

}  // namespace scanstain::testing
