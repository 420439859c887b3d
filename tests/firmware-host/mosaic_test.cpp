#include "firmware-host/mosaic.h"

#include "tests/support/images.h"
#include "tests/support/simulated_scan.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

Image16 composed(const SimulatedScan& scan, uint32_t order, bool registers_seams = true) {
  ThreadPool pool(2);
  Mosaic mosaic(scan.raw.read, scan.raw.pixel_size_um, registers_seams);
  for (const int index : shuffled_indices(scan.scanner.frame_count(), order))
    mosaic.add({index, scan.raw.frames[index].placed({}, scan.raw.pixel_size_um)});
  Image16 image(scan.slide.info().bounds());
  for (const int block : shuffled_indices(image.rect.tile_count(256), order)) {
    mosaic.prepare({image.rect.tile(block, 256)}, pool);
    image.paste(mosaic.compose(image.rect.tile(block, 256)));
  }
  return image;
}

}  // namespace

TEST_CASE("clean frames of any size and overlap give back the slide", "[pipeline]") {
  Random random(1);
  for (uint32_t trial = 0; trial < 12; ++trial) {
    const SimulatedScan scan({300 + random.below(400), 300 + random.below(400), random.log_uniform(0.2F, 2)},
                             {40 + random.below(500), 40 + random.below(500), random.uniform(0, 0.6F)});
    REQUIRE((composed(scan, trial).pixels == scan.slide.read(0, scan.slide.info().bounds()).pixels));
  }
}

TEST_CASE("with a stage that misses, every nucleus keeps its shape, in any order", "[pipeline]") {
  constexpr double kPixelUm = 0.5;
  constexpr int kJitterPx = 6;
  const SimulatedScan scan({1700, 1300, kPixelUm}, {.frame_width = 620, .frame_height = 480, .jitter_px = kJitterPx});
  const ImageF clean = scan.slide.read(0, scan.slide.info().bounds()).cropped<float>(scan.slide.info().bounds());
  const auto misshapen = [&](const Image16& mosaic) {
    const ImageF image = mosaic.cropped<float>(mosaic.rect);
    int count = 0;
    for (const auto& blob : scan.slide.nuclei_near(clean.rect)) {
      const Rect around = Rect{floor_int(blob.x_um / kPixelUm), floor_int(blob.y_um / kPixelUm), 1, 1}.grown(10);
      double best = 0;
      for_each_pixel(Rect{0, 0, 1, 1}.grown(kJitterPx), [&](int dx, int dy) {
        best = std::max(best, PairedMoments(image, clean, around, dx, dy).correlation());
      });
      count += best > 0.9 ? 0 : 1;
    }
    return count;
  };
  const Image16 mosaic = composed(scan, 1);
  CHECK((mosaic.pixels == composed(scan, 2).pixels));
  CHECK(misshapen(mosaic) == 0);
  CHECK(misshapen(composed(scan, 1, false)) > 50);
}

}  // namespace scanstain::testing
