#include "common/resample.h"
#include "firmware-host/pictures/atlas.h"
#include "io/cell_lookup.h"
#include "model/signature.h"
#include "tests/fuzz/parsers.h"
#include "tests/support/images.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

int occurrences(const std::string& whole, const char* part) {
  int count = 0;
  for (size_t at = whole.find(part); at != std::string::npos; at = whole.find(part, at + 1)) ++count;
  return count;
}

}  // namespace

TEST_CASE("damaged requests get an answer or none, and never a fault of the console's", "[service]") {
  FuzzedService service;
  const std::string sound = sample_browsing();
  REQUIRE(occurrences(service.browse_with(sound), "HTTP/1.1 20") == 6);
  Random random(4);
  int refusals = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    const std::string answers = service.browse_with(mutated(sound, random));
    REQUIRE(occurrences(answers, "HTTP/1.1 5") == 0);
    refusals += occurrences(answers, "HTTP/1.1 4");
  }
  CHECK(refusals > 700);
  CHECK_FALSE(service.has_strayed());
}

TEST_CASE("no change to a signature makes it vouch for another model", "[service]") {
  const ScratchFolder folder;
  const KeyPair pair = generate_key_pair();
  write_file(folder / "key", pair.private_pem);
  write_file(folder / "key.pub", pair.public_pem);
  const SignedModel model{std::string(64, 'a'), 1234};
  const std::string sound = sign_model(model, folder / "key");
  REQUIRE(verify_signature(sound, {folder.path}).signer == folder / "key.pub");
  Random random(5);
  int refusals = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    try {
      const SignedModel vouched = verify_signature(mutated(sound, random), {folder.path}).model;
      REQUIRE((vouched.sha256 == model.sha256 && vouched.size_bytes == model.size_bytes));
    } catch (const Error&) {
      ++refusals;
    }
  }
  CHECK(refusals > 950);
}

TEST_CASE("an atlas is the pyramid of what was painted last, in any order", "[service]") {
  const ScratchFolder folder;
  Atlas atlas(folder.path);
  Image16 expected({-512, -512, 1024, 1024});
  Random random(6);
  for (int trial = 0; trial < 25; ++trial) {
    const Rect rect{random.below(700) - 512, random.below(700) - 512, 1 + random.below(300), 1 + random.below(300)};
    const Image16 part = trial % 5 == 4 ? Image16(rect) : noise_image(rect, trial, 255);
    atlas.paint({Image16(rect), part, Image16(rect)});
    expected.paste(part);
  }
  for (int level = 0; level < Atlas::kLevels; ++level) {
    if (level > 0) expected = bin(expected, 2);
    REQUIRE(atlas.read(1, level, expected.rect).pixels == expected.pixels);
    REQUIRE(atlas.read(2, level, expected.rect).pixels == Image16(expected.rect).pixels);
  }
}

TEST_CASE("any set of cells is found in a GeoJSON file", "[service]") {
  const ScratchFolder folder;
  Random random(7);
  std::vector<Cell> cells(3000);
  for (size_t i = 0; i < cells.size(); ++i)
    cells[i] = {.id = static_cast<int64_t>(i) + 1,
                .outline = std::vector<Cell::Position>(3 + random.below(30), {random.uniform(0, 1e5), 2})};
  write_file(folder / "cells", text(kGeoJsonStart, geojson_features(cells).substr(1), kGeoJsonEnd));
  const File file(folder / "cells", File::Mode::kRead);
  for (const float share : {0.F, 0.002F, 0.05F, 0.9F, 1.F}) {
    std::vector<int64_t> ids;
    std::vector<Cell> expected;
    for (const Cell& cell : cells)
      if (cell.id == 1 || cell.id == 3000 || random.chance(share)) ids.push_back(expected.emplace_back(cell).id);
    ids.push_back(3001);
    REQUIRE(find_geojson_features(file, ids) == geojson_features(expected));
  }
}

}  // namespace scanstain::testing
