#include "calibration/levels.h"
#include "tests/support/images.h"
#include "tests/support/simulated_scan.h"
#include "tests/support/testing.h"

namespace scanstain::testing {

TEST_CASE("a seam's shift is found exactly, through noise and a slope of light", "[calibration]") {
  const double pixel_um = GENERATE(0.227, 0.5, 1.3);
  const SyntheticSlide slide({round_int(900 / pixel_um), round_int(900 / pixel_um), pixel_um});
  Random random(1);
  for (int trial = 0; trial < 12; ++trial) {
    const Rect overlap = Rect{200 + random.below(400), 200, 50, 400}.scaled(1 / pixel_um);
    const int reach = std::max(9, round_int(9 / pixel_um));
    const int dx = random.below(2 * reach + 1) - reach, dy = random.below(2 * reach + 1) - reach;
    const Image16 first = slide.read(0, overlap), moved = slide.read(0, overlap.moved(dx, dy));
    const Image16 second = drawn(overlap, [&](int x, int y) {
      return moved.at(x + dx, y + dy) * (0.8 + 0.2 * (x - overlap.x) / overlap.width) + 50 * random.bell();
    });
    const Seam seam = register_seam(first, second, pixel_um);
    CAPTURE(pixel_um, trial);
    CHECK(std::tuple(seam.kind, seam.dx, seam.dy) == std::tuple(Seam::kMatched, dx, dy));
  }
}

TEST_CASE("glass makes a blank seam, and other tissue an unmatched one", "[calibration]") {
  const Rect overlap{600, 400, 100, 800};
  const auto glass = [&](int seed) {
    return drawn(overlap, [&](int x, int y) { return 400 + 0.2 * y + 12 * hashed_bell(seed, y * 1000 + x); });
  };
  CHECK(register_seam(glass(1), glass(2), 0.5).kind == Seam::kBlank);
  const auto tissue = [&](uint32_t seed) {
    return SyntheticSlide({1600, 1600, 0.5, 10.4, false, seed}).read(0, overlap);
  };
  for (uint32_t seed = 2; seed < 8; ++seed) CHECK(register_seam(tissue(1), tissue(seed), 0.5).kind == Seam::kUnmatched);
}

TEST_CASE("every orientation of the stage is found", "[calibration]") {
  for (const Orientation orientation : all_orientations()) {
    const SimulatedScan scan(
        {900, 700, 1},
        {.frame_width = 340, .frame_height = 260, .shading = 0.3, .jitter_px = 2, .orientation = orientation}, 30);
    CHECK(orientation_name(calibrate(scan.raw, {}).profile.orientation) == orientation_name(orientation));
    CHECK(named_orientation(orientation_name(orientation)) == orientation);
  }
}

TEST_CASE("shading is learnt from overlaps, in any order, and undone", "[calibration]") {
  const double shading = GENERATE(0.0, 0.2, 0.5);
  SimulatedScan scan({2600, 2000, 0.5},
                     {.frame_width = 700, .frame_height = 540, .shading = shading, .dark_level = 350, .jitter_px = 4},
                     20);
  const ScannerProfile profile = parse_profile(profile_text(calibrate(scan.raw, {}).profile), "test");
  std::ranges::reverse(scan.raw.frames);
  CHECK(profile_text(calibrate(scan.raw, {}).profile) == profile_text(profile));
  REQUIRE(profile.shading);
  const ShadingCorrection correction(*profile.shading);
  for (const double level : {400, 5000}) {
    Image16 even = drawn({0, 0, 700, 540}, [&](int x, int y) {
      return 350 + (level - 350) * scan.scanner.transmission(x + 0.5, y + 0.5);
    });
    correction.apply(even, UINT16_MAX);
    const auto [darkest, brightest] = std::minmax_element(even.pixels.begin(), even.pixels.end());
    CAPTURE(shading, level);
    CHECK(*brightest - *darkest < 0.02 * level);
    CHECK(*brightest == Approx(level).epsilon(0.02));
  }
}

TEST_CASE("rounding moves a range by half a step at most, and absorbs small changes", "[calibration]") {
  Random random(4);
  int changed = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    SlideStatistics statistics{true, false, static_cast<double>(random.below(3000)), 1};
    statistics.mean = statistics.background + random.log_uniform(10, 9000);
    statistics.sigma = (statistics.mean - statistics.background) * random.uniform(0.1F, 0.6F);
    const Levels levels = rounded_levels(statistics);
    const IntensityRange exact = statistics.range(RangeRule::kFromBackground);
    REQUIRE(std::abs(std::log2((levels.white - levels.background) / (exact.high - exact.low))) <=
            0.5001 / kRangeStepsPerOctave);
    REQUIRE(std::abs(exact.normalise(levels.background)) < 0.001);
    statistics.sigma *= 1.001;
    changed += rounded_levels(statistics).white != levels.white ? 1 : 0;
  }
  CHECK(changed < 120);
}

}  // namespace scanstain::testing
