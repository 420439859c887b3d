#include <atomic>

#include "common/error.h"
#include "common/resample.h"
#include "common/thread_pool.h"
#include "tests/support/images.h"
#include "tests/support/testing.h"

namespace scanstain::testing {

TEST_CASE("tiles cover a rectangle exactly once, also left of the origin", "[common]") {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const Rect rect{random.below(60) - 30, random.below(60) - 30, 1 + random.below(40), 1 + random.below(40)};
    const int side = 1 + random.below(16);
    Image<int> visits(rect);
    for (int i = 0; i < rect.tile_count(side); ++i) {
      REQUIRE_FALSE(rect.tile(i, side).empty());
      for_each_pixel(rect.tile(i, side), [&](int x, int y) { ++visits.at(x, y); });
    }
    REQUIRE(visits.pixels == std::vector(rect.area(), 1));
  }
}

TEST_CASE("resampling keeps a ramp in place, and a pixel does not depend on its rectangle", "[common]") {
  Random random(2);
  for (int trial = 0; trial < 100; ++trial) {
    const double step = trial == 0 ? 1 : random.log_uniform(0.1F, 8);
    const Rect target{random.below(40) - 20, random.below(40) - 20, 6 + random.below(20), 6 + random.below(20)};
    const Shift shift{random.uniform(-3, 3), random.uniform(-3, 3)};
    ImageF ramp(resample_footprint(target, step, shift));
    for_each_pixel(ramp.rect, [&](int x, int y) { ramp.at(x, y) = static_cast<float>(x + 0.5 + 2 * (y + 0.5)); });
    const ImageF whole = resample(ramp, target, step, shift);
    const Rect inner = target.grown(-2);
    CAPTURE(step);
    REQUIRE(resample(ramp.cropped(resample_footprint(inner, step, shift)), inner, step, shift).pixels ==
            whole.cropped(inner).pixels);
    for_each_pixel(target, [&](int x, int y) {
      REQUIRE(whole.at(x, y) ==
              Approx((x + 0.5 + 2 * (y + 0.5)) * step + shift.x + 2 * shift.y).margin(step > 1 ? 0.3 : 1e-3));
    });
  }
}

TEST_CASE("binning averages whole and cut squares", "[common]") {
  const Image16 image = drawn({0, 0, 5, 3}, [](int x, int y) { return 65000 + 10 * x + 100 * y; });
  CHECK(bin(image, 2).pixels == std::vector<uint16_t>{65055, 65075, 65090, 65205, 65225, 65240});
  CHECK(bin(image, 4).pixels == std::vector<uint16_t>{65115, 65140});
}

TEST_CASE("a pool runs each task once, and survives a failure", "[common]") {
  ThreadPool pool(3);
  CHECK_THROWS_WITH(pool.run(100,
                             [](int index, int) {
                               if (index == 7) throw Error("seven");
                             }),
                    "seven");
  for (const int count : {0, 1, 2, 1000}) {
    std::atomic<int> sum = 0;
    pool.run(count, [&](int index, int) { sum += index + 1; });
    CHECK(sum == count * (count + 1) / 2);
  }
}

}  // namespace scanstain::testing
