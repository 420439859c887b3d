#include "model/star_convex.h"

#include "model/metrics.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

Nucleus disc(int x, int y, float radius_px, float logit) {
  Nucleus nucleus{x, y, logit, {}};
  nucleus.rays_px.fill(radius_px);
  return nucleus;
}

}  // namespace

TEST_CASE("the pixels of any outline agree with its area and centroid", "[model]") {
  Random random(5);
  std::vector<PixelRun> runs;
  for (int trial = 0; trial < 100; ++trial) {
    Nucleus nucleus{random.below(20) - 10, random.below(20) - 10, 0, {}};
    for (float& ray : nucleus.rays_px) ray = random.uniform(1, 12);
    constexpr double kScale = 10;
    rasterise(nucleus, kScale, {-1000, -1000, 2000, 2000}, runs);
    double area = 0, x = 0, y = 0;
    for (const auto& [row, left, right] : runs) {
      area += right - left;
      x += (right - left) * (left + right) / 2.0;
      y += (right - left) * (row + 0.5);
    }
    REQUIRE(area / kScale / kScale == Approx(nucleus.area_px()).epsilon(0.01));
    REQUIRE(x / area / kScale == Approx(nucleus.x + 0.5 + nucleus.centroid().x).margin(0.03));
    REQUIRE(y / area / kScale == Approx(nucleus.y + 0.5 + nucleus.centroid().y).margin(0.03));
  }
}

TEST_CASE("labels survive encoding and decoding, touching nuclei included", "[model]") {
  const Rect window{0, 0, 96, 64};
  Image<int> labels(window);
  for_each_pixel(window, [&](int x, int y) {
    if (std::hypot(x % 12 - 5.5, (y % 16 - 7.5) * 0.9) < 6.2) labels.at(x, y) = 1 + x / 12 + y / 16 * 8;
  });
  std::vector<float> map(window.area() / 4 * kNucleusMapChannels);
  encode_nuclei(labels, window, 2, map);
  for (size_t i = 0; i < map.size(); i += kNucleusMapChannels) map[i] = 8 * (map[i] - 0.5F);
  Image<int> found(window);
  std::vector<PixelRun> runs;
  int id = 0;
  for (const Nucleus& nucleus : decode_nuclei(map, window, 2, window, {})) {
    CHECK(nucleus.area_px() == Approx(130).epsilon(0.06));
    rasterise(nucleus, 1, window, runs);
    ++id;
    for (const PixelRun& run : runs) std::fill_n(&found.at(run.left, run.y), run.right - run.left, id);
  }
  ObjectMatches matches;
  matches.add(found, labels);
  CHECK(matches.matched == 32);
  CHECK(matches.accuracy() == 1);
}

TEST_CASE("the stronger of two overlapping nuclei stays, in either order", "[model]") {
  const Nucleus strong = disc(0, 0, 6, 2), duplicate = disc(3, 0, 6, 1), neighbour = disc(11, 0, 6, 0);
  for (const auto& kept : {suppress_overlaps({strong, duplicate, neighbour}, 0.4),
                           suppress_overlaps({neighbour, duplicate, strong}, 0.4)}) {
    REQUIRE(kept.size() == 2);
    CHECK(kept[0].x == 0);
    CHECK(kept[1].x == 11);
  }
}

}  // namespace scanstain::testing
