#include "common/resample.h"
#include "io/codecs/deflate.h"
#include "io/outline_files.h"
#include "io/output_files.h"
#include "io/pyramid_writer.h"
#include "tests/support/images.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"

namespace scanstain::testing {

TEST_CASE("a scratch plane holds sums at any position", "[io]") {
  const ScratchFolder folder;
  ScratchPlane plane(folder.path);
  Image16 expected({-300, -300, 1200, 1200});
  Random random(9);
  for (int trial = 0; trial < 30; ++trial) {
    const Rect rect{random.below(700) - 300, random.below(700) - 300, 1 + random.below(400), 1 + random.below(400)};
    const Image16 part = noise_image(rect, trial, 1000);
    plane.add(part);
    for_each_pixel(rect, [&](int x, int y) { expected.at(x, y) += part.at(x, y); });
    if (trial % 10 != 5) continue;
    plane.erase({0, 0, 256, 256});
    expected.paste(Image16({0, 0, 256, 256}));
    CHECK(plane.is_blank({0, 0, 256, 256}));
  }
  CHECK((plane.read(expected.rect).pixels == expected.pixels));
  CHECK(std::filesystem::is_empty(folder.path));
}

TEST_CASE("a pyramid written in any order reads back", "[io]") {
  const ScratchFolder folder;
  const SlideInfo info{2100, 1030, GENERATE(8, 16), 0.227, {}, {"a<&>\"µ", "b"}};
  Image16 image = noise_image(info.bounds(), 1, (1 << info.bits) - 1);
  image.paste(Image16({0, 0, 1024, 1024}));
  File file(folder / "a.ome.tif", File::Mode::kUpdate);
  PyramidWriter writer(file, info, {}, folder.path);
  for (const int tile : shuffled_indices(info.bounds().tile_count(512), 2))
    writer.write(0, image.cropped(info.bounds().tile(tile, 512)));
  CHECK_THROWS_WITH(writer.finish(), MENTIONS("never written"));
  writer.write_black(1, info.bounds());
  writer.finish();

  const auto slide = open_slide(folder / "a.ome.tif");
  CHECK(slide->info().channel_names == info.channel_names);
  CHECK(slide->info().pixel_size_um == 0.227);
  CHECK((slide->read(0, info.bounds()).pixels == image.pixels));
  CHECK((slide->read(1, info.bounds()).pixels == Image16(info.bounds()).pixels));
  CHECK((writer.overview(0).pixels == bin(bin(image, 2), 2).pixels));
}

TEST_CASE("outputs appear together or not at all", "[io]") {
  const ScratchFolder folder;
  write_file(folder / "a", "old");
  {
    OutputFiles abandoned(folder.path);
    abandoned.create("a").append("lost");
    CHECK_THROWS_WITH(OutputFiles(folder.path).create("a"), MENTIONS("another run"));
  }
  CHECK(read_file(folder / "a") == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path), {}) == 1);
  CHECK_THROWS_WITH(OutputFiles(folder.path, {folder / "a"}).create("a"), MENTIONS("replace the input"));

  write_file(folder / ".a.partial", "left by a killed run");
  OutputFiles files(folder.path);
  files.create("a").append("new");
  files.create("b").append("last");
  files.commit();
  CHECK(read_file(folder / "a") == "new");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path), {}) == 2);
}

TEST_CASE("any mixture of zeros and noise comes back from deflate", "[io]") {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<std::byte> plain;
    for (int parts = random.below(12); parts > 0; --parts) {
      const int levels = random.chance(0.5F) ? 1 : 1 + random.below(256);
      for (int count = random.below(random.chance(0.5F) ? 70 : 3000); count > 0; --count)
        plain.push_back(static_cast<std::byte>(random.below(levels)));
    }
    const std::string_view compressed = deflate(plain);
    std::vector<std::byte> back(plain.size() + 1);
    REQUIRE(inflate(std::as_bytes(std::span(compressed)), back) == plain.size());
    back.pop_back();
    REQUIRE((back == plain));
  }
}

TEST_CASE("past the limit, cells.geojson has the T cells alone, wherever the limit falls", "[io]") {
  Random random(3);
  std::vector<Cell> cells(40), t_cells;
  for (int i = 0; i < std::ssize(cells); ++i) {
    cells[i] = {.id = i + 1, .cd3_positive = i > 9 && random.chance(0.3F), .outline = {{0, 0}, {1, 0}, {0, 1}}};
    if (cells[i].cd3_positive) t_cells.push_back(cells[i]);
  }
  const auto whole = [](const std::vector<Cell>& some) {
    return text(kGeoJsonStart, geojson_features(some).substr(1), kGeoJsonEnd);
  };
  const ScratchFolder folder;
  for (const int limit : {0, 7, 39, 40}) {
    for (const Outlines choice : {Outlines::kAuto, Outlines::kAutoAndAll, Outlines::kAll, Outlines::kTCells}) {
      OutputFiles files(folder.path);
      files.outdate(kAllOutlinesName);
      OutlineFiles outlines(files, choice, limit);
      for (int first = 0; first < 40; first += 5) outlines.append(outlines.format(std::span(cells).subspan(first, 5)));
      outlines.finish();
      files.commit();
      const bool is_cut = choice == Outlines::kTCells || (choice != Outlines::kAll && limit < 40);
      CHECK(read_file(folder / "cells.geojson") == whole(is_cut ? t_cells : cells));
      if (is_cut && choice == Outlines::kAutoAndAll)
        CHECK(read_file(folder / kAllOutlinesName) == whole(cells));
      else
        CHECK(!std::filesystem::exists(folder / kAllOutlinesName));
    }
  }
}

}  // namespace scanstain::testing
