#include "sections/blobs.h"
#include "sections/chains.h"
#include "sections/distance_map.h"
#include "sections/structure.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

Image16 random_labels(Random& random, int labels) {
  Image16 image({random.below(9) - 4, random.below(9) - 4, 1 + random.below(24), 1 + random.below(24)});
  const float share = random.uniform(0, 1) * random.uniform(0, 1);
  for (uint16_t& pixel : image.pixels) pixel = random.chance(share) ? 1 + random.below(labels) : 0;
  return image;
}

/// Sets what touches (x, y), and has its value, to `mark`. It also passes corners if `is_diagonal`.
void flood(Image<int>& image, int x, int y, int mark, bool is_diagonal) {
  const int value = std::exchange(image.at(x, y), mark);
  for_each_pixel(Rect{x, y, 1, 1}.grown(1).intersection(image.rect), [&](int px, int py) {
    if ((is_diagonal || px == x || py == y) && image.at(px, py) == value) flood(image, px, py, mark, is_diagonal);
  });
}

}  // namespace

TEST_CASE("blobs are what a flood finds, and their outlines enclose them with their holes", "[sections]") {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Image16 labels = random_labels(random, 1 + random.below(2));
    BlobFinder finder;
    for (int tile = labels.rect.tile_count(5); tile-- > 0;) finder.add(labels.cropped(labels.rect.tile(tile, 5)));
    const std::vector<Blob> blobs = finder.finish();
    Image<int> flooded = labels.cropped<int>(labels.rect.grown(1));
    int count = 0;
    for_each_pixel(labels.rect, [&](int x, int y) {
      if (flooded.at(x, y) > 0) flood(flooded, x, y, -++count, false);
    });
    REQUIRE(std::ssize(blobs) == count);
    for (int i = 0; i < count; ++i) {
      Image<int> filled = flooded;
      for (int& pixel : filled.pixels) pixel = pixel == -1 - i ? 1 : 2;
      flood(filled, filled.rect.x, filled.rect.y, 0, true);
      for (int& pixel : filled.pixels) pixel = std::min(pixel, 1);
      for (const bool is_smooth : {false, true})
        REQUIRE(structure_labels({{"", {blobs[i].outline(is_smooth)}}}, filled.rect).pixels == filled.pixels);
    }
  }
}

TEST_CASE("the distance map is the least distance to any mark", "[sections]") {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Image16 marks = random_labels(random, 1);
    ImageF expected(marks.rect, INFINITY);
    for_each_pixel(marks.rect, [&](int mark_x, int mark_y) {
      for_each_pixel(marks.at(mark_x, mark_y) != 0 ? marks.rect : Rect{}, [&](int x, int y) {
        const int squared = (x - mark_x) * (x - mark_x) + (y - mark_y) * (y - mark_y);
        expected.at(x, y) = std::min(expected.at(x, y), std::sqrt(static_cast<float>(squared)));
      });
    });
    REQUIRE(distance_map(marks.cropped<uint8_t>(marks.rect)).pixels == expected.pixels);
  }
}

TEST_CASE("affine maps compose and invert", "[sections]") {
  const Affine first{{1, 2}, {0.5, -0.25}, {3, 4}}, second{{0.1, 0}, {-2, 1}, {-7, 1}};
  const Spot point(5, -3);
  CHECK(std::abs(second.after(first)(point) - second(first(point))) < 1e-12);
  CHECK(std::abs(second.inverse()(second(point)) - point) < 1e-12);
}

TEST_CASE("a chain needs a partner on every section", "[sections]") {
  const Links links{{3, 3, 2}, {{2, kUnmatched, 0}, {kUnmatched, 0, 1}}};
  CHECK(links.chains() == std::vector<Chain>{{0, 2, 1}});
}

}  // namespace scanstain::testing
