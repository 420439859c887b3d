#include "calibration/tissue_gate.h"
#include "common/resample.h"
#include "tests/support/images.h"
#include "tests/support/testing.h"
#include "tools/synthetic_slide.h"

namespace scanstain::testing {
namespace {

constexpr double kPixelUm = 1;
constexpr Rect kSlide{0, 0, 700, 600}, kPadded{0, 0, 1500, 1400};

Image16 tissue() { return SyntheticSlide({kSlide.width, kSlide.height, kPixelUm}).read(0, kSlide); }
float noise(int x, int y) { return hashed_bell(hashed_bits(7, y), x); }

SlideStatistics statistics_of(const Image16& image) {
  Survey survey;
  survey.add(image, patch_side_px(kPixelUm));
  return fit_statistics(survey);
}

void check_range(const Image16& image, const IntensityRange& expected, double share) {
  const SlideStatistics statistics = statistics_of(image);
  REQUIRE(statistics.has_signal);
  const IntensityRange range = statistics.range(RangeRule::kFromBackground);
  CHECK(expected.normalise(range.low) == Approx(0).margin(share));
  CHECK(expected.normalise(range.high) == Approx(1).margin(share));
}

}  // namespace

TEST_CASE("the fit finds a normal population beside the background peak", "[calibration]") {
  const SlideStatistics statistics = statistics_of(drawn(kSlide, [](int x, int y) {
    const bool stained = x / 8 % 2 == 0 && y / 8 % 2 == 0;
    return 500 + 5 * noise(x, y) + (stained ? 3000 + 400 * noise(x / 8, 9000 + y / 8) : 0);
  }));
  CHECK(statistics.background == Approx(500).margin(4));
  CHECK(statistics.range(RangeRule::kFromMean).low == Approx(3500).margin(40));
  CHECK(statistics.range(RangeRule::kFromMean).high == Approx(4700).margin(80));
  CHECK(statistics.range(RangeRule::kFromBackground).low == statistics.background);
}

TEST_CASE("the range follows gain and offset", "[calibration]") {
  const Image16 image = tissue();
  const auto [low, high] = statistics_of(image).range(RangeRule::kFromBackground);
  Random random(6);
  for (int trial = 0; trial < 8; ++trial) {
    const double gain = random.log_uniform(0.03F, 6), offset = random.uniform(0, 3000);
    CAPTURE(gain, offset);
    check_range(drawn(kSlide, [&](int x, int y) { return gain * image.at(x, y) + offset; }),
                {gain * low + offset, gain * high + offset}, 0.01);
  }
}

TEST_CASE("glass, unscanned fill and hot pixels leave the range alone", "[calibration]") {
  const Image16 image = tissue();
  const IntensityRange range = statistics_of(image).range(RangeRule::kFromBackground);
  const auto padded = [&](const auto& outside) {
    return drawn(kPadded, [&](int x, int y) {
      return kSlide.contains(x - 333, y - 271) ? image.at(x - 333, y - 271) : static_cast<double>(outside(x, y));
    });
  };
  check_range(padded([](int x, int y) { return 400 + 12 * noise(x, y); }), range, 0.005);
  check_range(padded([](int, int) { return 400; }), range, 0.005);
  check_range(padded([](int, int) { return 0; }), range, 0.005);
  check_range(drawn(kSlide, [&](int x, int y) { return noise(y, x) > 3.2 ? 65535 : image.at(x, y); }), range, 0.01);
}

TEST_CASE("glass around tissue that shows no background leaves the range alone", "[calibration]") {
  const auto crowded = [](int x, int y) {
    return 900 + 600 * hashed_noise(hashed_bits(1, y / 6), x / 6) + 5 * noise(x, y);
  };
  const IntensityRange range = statistics_of(drawn(kSlide, crowded)).range(RangeRule::kFromBackground);
  check_range(drawn(kPadded,
                    [&](int x, int y) {
                      return kSlide.contains(x - 324, y - 276) ? crowded(x - 324, y - 276) : 300 + 5 * noise(x, y);
                    }),
              range, 0.01);
}

TEST_CASE("a slide without tissue has no signal", "[calibration]") {
  const auto has_signal = [](const auto& value) { return statistics_of(drawn(kPadded, value)).has_signal; };
  CHECK_FALSE(has_signal([](int, int) { return 0; }));
  CHECK_FALSE(has_signal([](int, int) { return 65535; }));
  CHECK_FALSE(has_signal([](int x, int y) { return 400 + 30 * noise(x, y); }));
  CHECK_FALSE(has_signal([](int x, int y) { return 3 * noise(x, y); }));
  CHECK_FALSE(has_signal([](int x, int y) { return noise(x, y) > 2.5 ? 5000 : 0; }));
  CHECK_FALSE(has_signal([](int x, int y) { return 900 - 1e-3 * (x - 700) * (x - 700) + 4 * noise(x, y); }));
  CHECK_FALSE(has_signal([](int x, int y) { return x > 333 && y > 271 ? 400 + 12 * noise(x, y) : 0; }));
  CHECK_FALSE(statistics_of(noise_image(kPadded, 1)).has_signal);
  const ImageF coarse = drawn(resample_footprint(kPadded, 0.3), [](int x, int y) {
                          return 1000 + 20 * (noise(x, y) + noise(y + 5000, x) + noise(x + 9000, y));
                        }).cropped<float>(resample_footprint(kPadded, 0.3));
  CHECK_FALSE(statistics_of(quantise(resample(coarse, kPadded, 0.3), 1)).has_signal);
}

TEST_CASE("the gate keeps dim tissue and drops glass", "[calibration]") {
  const Image16 bright = tissue();
  const Image16 image = drawn(kPadded, [&](int x, int y) {
    if (kSlide.contains(x, y)) return static_cast<double>(bright.at(x, y));
    return 400 + 12 * noise(x, y) + (bright.at_or(x - 800, y, 400) - 400) * 0.2;
  });
  Survey survey;
  const int patch_px = patch_side_px(kPixelUm);
  const Image<Patch> patches = survey.add(image, patch_px);
  const TissueGate gate(patches, patch_px * kPixelUm, rounded_levels(fit_statistics(survey)));
  for (const auto& blob : SyntheticSlide({kSlide.width, kSlide.height, kPixelUm}).nuclei_near(kSlide))
    for (const int shift : {0, 800})
      REQUIRE(gate.passes({floor_int(blob.x_um) + shift, floor_int(blob.y_um), 1, 1}, kPixelUm));
  const Rect glass{0, 700, 1500, 700};
  CHECK_FALSE(gate.passes(glass, kPixelUm));
  Image16 signal(kPadded, 9);
  gate.clear_glass(signal, kPixelUm);
  CHECK(signal.cropped(glass).pixels == Image16(glass).pixels);
  CHECK(signal.at(350, 300) == 9);
}

}  // namespace scanstain::testing
