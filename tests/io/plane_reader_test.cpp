#include "io/readers/plane_reader.h"

#include <cstring>

#include "common/error.h"
#include "common/thread_pool.h"
#include "io/readers/grey_scale.h"
#include "io/slide.h"
#include "tests/support/images.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

/// Overlapping frames of noise, with gaps.
struct CountingPlane final : Plane {
  std::vector<Image16> frames;
  Image16 whole;
  mutable std::atomic<int> decoded = 0, failures_left = 0;

  explicit CountingPlane(Random& random) {
    bounds = {0, 0, 1500 + random.below(4000), 1100 + random.below(1500)};
    format.type = SampleType::kUint16;
    piece_width = 200 + random.below(1500);
    piece_height = 200 + random.below(1000);
    whole = Image16(bounds);
    for (int x = 0; x < bounds.width; x += piece_width * 9 / 10) {
      for (int y = 0; y < bounds.height; y += piece_height * 9 / 10) {
        if (!frames.empty() && random.chance(0.2F)) continue;
        whole.paste(
            frames.emplace_back(noise_image(bounds.intersection({x, y, piece_width, piece_height}), x + y, 9999)));
      }
    }
  }

  std::vector<Piece> pieces(const Rect& region) const override {
    std::vector<Piece> found;
    for (int i = 0; i < std::ssize(frames); ++i)
      if (!frames[i].rect.intersection(region).empty()) found.push_back({i, frames[i].rect});
    return found;
  }

  Pixels decode(const Piece& piece, int) const override {
    if (--failures_left >= 0) throw Error("the share is away");
    ++decoded;
    Pixels pixels(piece.rect, format);
    std::memcpy(pixels.data(), frames[piece.index].pixels.data(), pixels.size_bytes());
    return pixels;
  }
};

GreyScale scale_of(std::vector<double> values) {
  Image<double> image({0, 0, static_cast<int>(values.size()), 1});
  image.pixels = std::move(values);
  ValueSurvey survey;
  survey.add(image);
  return survey.scale();
}

}  // namespace

TEST_CASE("a sweep decodes each piece once, and any region reads right, from several threads", "[io]") {
  ThreadPool pool(3);
  for (uint32_t seed = 0; seed < 6; ++seed) {
    Random random(seed);
    const auto plane = std::make_shared<CountingPlane>(random);
    PlaneReader reader(plane);
    std::atomic<int> wrong = 0;
    std::atomic<size_t> swept = 0;
    const auto check = [&](const Rect& region) {
      wrong += reader.read<uint16_t>(region, 0, 1).front().pixels != plane->whole.cropped(region).pixels ? 1 : 0;
      swept += region.area();
    };
    pool.run(plane->bounds.tile_count(kSweepBlockPx),
             [&](int block, int) { check(sweep_block(plane->bounds, block)); });
    CHECK(swept == plane->bounds.area());
    CHECK(plane->decoded == std::ssize(plane->frames));
    pool.run(30, [&](int trial, int) {
      Random place(seed, trial);
      check(trial % 3 == 0
                ? sweep_block(plane->bounds, place.below(4))
                : plane->bounds.intersection({place.below(1500), place.below(1100), 1 + place.below(1500), 700}));
    });
    CHECK(wrong == 0);
  }
}

TEST_CASE("a piece that failed is tried again", "[io]") {
  Random random(1);
  const auto plane = std::make_shared<CountingPlane>(random);
  PlaneReader reader(plane);
  plane->failures_left = 1;
  CHECK_THROWS_WITH(reader.read<uint16_t>({0, 0, 9, 9}, 0, 1), MENTIONS("at pixel (0, 0) the share"));
  CHECK(reader.read<uint16_t>({0, 0, 9, 9}, 0, 1).front().pixels == plane->whole.cropped({0, 0, 9, 9}).pixels);
}

TEST_CASE("whole numbers keep their steps, and other values fill the grey levels", "[io]") {
  CHECK(scale_of({0, 3, 65535}) == GreyScale{});
  CHECK(scale_of({0, 0}) == GreyScale{});
  CHECK(scale_of({-7, 300}) == GreyScale{7, 1});
  CHECK(scale_of({-32768, 32767}) == GreyScale{32768, 1});
  Random random(2);
  for (int trial = 0; trial < 50; ++trial) {
    const double size = random.log_uniform(1e-15F, 1e15F), low = size * random.uniform(-1, 0.5F), high = size * 0.7;
    const GreyScale scale = scale_of({low, 0.6 * size + 0.25 * std::min(1.0, size / 9), high});
    REQUIRE(scale.level(low) >= 0);
    REQUIRE(scale.level(high) > 32767);
    REQUIRE(scale.level(high) < 65536);
  }
}

}  // namespace scanstain::testing
