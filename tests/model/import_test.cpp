#include "common/error.h"
#include "model/import/paper_generator.h"
#include "model/import/pickle.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

const Path kCheckpoint = Path(SCANSTAIN_REFERENCE_FOLDER) / "checkpoint-instance-2_net_G.pth";

}  // namespace

TEST_CASE("a damaged .pth file is refused, or gives the same weights", "[model]") {
  const ScratchFolder folder;
  const std::string bytes = read_file(kCheckpoint);
  const Arrays expected = import_paper_generator(kCheckpoint).network.weights;
  Random random(6);
  int refused = 0;
  for (int trial = 0; trial < 150; ++trial) {
    const size_t position =
        trial % 3 == 0 ? bytes.size() - 1 - random.below(6000) : random.below(trial % 3 == 1 ? 12000 : bytes.size());
    std::string damaged = bytes;
    damaged[position] = static_cast<char>(damaged[position] ^ (1 + random.below(255)));
    const Path path = folder / text(trial, ".pth");
    write_file(path, trial % 10 == 0 ? bytes.substr(0, position) : damaged);
    try {
      for (const auto& [name, array] : import_paper_generator(path).network.weights)
        REQUIRE(array.values == expected.at(name).values);
    } catch (const Error& error) {
      REQUIRE_THAT(error.what(), MENTIONS("cannot import"));
      ++refused;
    }
    std::filesystem::remove(path);
  }
  CHECK(refused > 75);
}

TEST_CASE("a changed pickle gives an error or objects that refer only to each other", "[model]") {
  const std::string file = read_file(kCheckpoint);
  const std::string sound = file.substr(file.find("\x80\x02"), 20000);
  REQUIRE(parse_pickle(sound).objects.size() > 500);
  Random random(7);
  for (int trial = 0; trial < 1000; ++trial) {
    std::string changed = sound;
    for (int i = 0; i <= trial % 3; ++i) changed[random.below(3000)] = "(tQRbsuqhKX)c.\x85"[random.below(15)];
    try {
      const Pickle pickle = parse_pickle(changed);
      size_t last = pickle.root;
      for (const Pickled& object : pickle.objects) {
        for (const size_t item : object.items) last = std::max(last, item);
        for (const auto& [key, value] : object.entries) last = std::max({last, key, value});
      }
      REQUIRE(last < pickle.objects.size());
    } catch (const Error& error) {
      REQUIRE_THAT(error.what(), MENTIONS("it"));
    }
  }
}

}  // namespace scanstain::testing
