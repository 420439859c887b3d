#include "model/model_file.h"

#include <openssl/sha.h>

#include <iomanip>

#include "model/architectures.h"
#include "model/cpu/cpu_backend.h"
#include "model/known_answer.h"
#include "model/safetensors.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

Model small_model() {
  Model model;
  model.name = "small";
  model.network.graph.add({"down", {0}, 1, 4, 4, 2, false, false, Norm::kBatch});
  model.network.graph.outputs = {model.network.graph.add({"up", {1}, 0.2F, 2, 4, 2, true, true})};
  model.network = with_formula_weights(model.network.graph);
  model.pixel_size_um = 0.75;
  model.range_rule = RangeRule::kFromMean;
  model.cell_thresholds = {4, 0.125, 0.5};
  model.card = {{"Purpose", R"(µ "sha256":"0")"}, {"Data", "None"}};
  return model;
}

/// Changes a model and gives it a right checksum again, computed as docs/models.md says.
template <class Change>
std::string tampered(const Change& change) {
  Safetensors file = parse_safetensors(serialise_model(small_model()));
  change(file);
  std::string bytes = serialise_safetensors(file);
  const size_t position = bytes.find(file.metadata["sha256"]);
  bytes.erase(position, 64);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::string digits;
  for (const int byte : digest) digits += text(std::hex, std::setw(2), std::setfill('0'), byte);
  return bytes.insert(position, digits);
}

std::string with_replaced(const char* key, const std::string& from, const std::string& to) {
  return tampered(
      [&](Safetensors& file) { file.metadata[key].replace(file.metadata[key].find(from), from.size(), to); });
}

double self_test_error(const Model& model) {
  const int side = window_grid(model.network.graph).side_px();
  const auto plan = make_cpu_backend(Precision::kFloat32)
                        ->plan(model.network, {2, side, side, 1}, window_grid(model.network.graph).halo_px());
  return known_answer_error(model, *plan->open_session(2), side, side);
}

}  // namespace

TEST_CASE("a model survives its file unchanged", "[model]") {
  const std::string bytes = serialise_model(small_model());
  const Model loaded = parse_model(bytes, "test");
  CHECK(settings_text(loaded) == settings_text(small_model()));
  CHECK(loaded.card == small_model().card);
  CHECK(serialise_model(loaded) == bytes);
}

TEST_CASE("a file in format version 1 opens and passes its known-answer test", "[model]") {
  const Model model = load_model(Path(SCANSTAIN_REFERENCE_FOLDER) / "format-1.model");
  CHECK(model.pixel_size_um == 0.75);
  CHECK(model.range_rule == RangeRule::kFromMean);
  CHECK(model.cell_thresholds.cd3 == 0.125);
  CHECK(self_test_error(model) < 1e-4);
}

TEST_CASE("the starter models pass their known-answer tests, and one wrong weight fails them", "[model]") {
  for (const ModelKind kind : {ModelKind::kStain, ModelKind::kNuclei}) {
    Model model = starter_model(kind);
    CHECK(model.kind == kind);
    CHECK(self_test_error(model) < 2e-5);
    model.network.weights.at("down.0.conv.weight").values[5] += 0.5F;
    CHECK(self_test_error(model) > 1e-3);
  }
}

TEST_CASE("any truncation or changed byte is refused", "[model]") {
  const std::string bytes = serialise_model(small_model());
  Random random(4);
  for (int trial = 0; trial < 1500; ++trial) {
    const int position = random.below(trial % 4 == 0 ? bytes.size() : 1600);
    std::string damaged = bytes;
    damaged[position] = static_cast<char>(damaged[position] ^ (1 + random.below(255)));
    REQUIRE_THROWS_WITH(parse_model(damaged, "a.model"), MENTIONS("cannot use the model a.model: "));
    REQUIRE_THROWS_WITH(parse_model(bytes.substr(0, position), "a.model"), MENTIONS("cannot use the model a.model: "));
  }
  CHECK_THROWS_WITH(parse_model(bytes + ' ', ""), MENTIONS("checksum"));
}

TEST_CASE("a right checksum does not excuse wrong contents", "[model]") {
  const auto refusal = [](const std::string& bytes, const char* words) {
    CHECK_THROWS_WITH(parse_model(bytes, ""), MENTIONS(words));
  };
  CHECK_NOTHROW(parse_model(tampered([](Safetensors&) {}), ""));
  refusal(with_replaced("version", "1", "2"), "upgrade scanstain");
  refusal(with_replaced("graph", R"("channels":4)", R"("channels":2000000000)"), "channels");
  refusal(with_replaced("graph", R"("channels":4)", R"("channels":5)"), "shape");
  refusal(with_replaced("graph", R"("sources":[1])", R"("sources":[-1])"), "earlier tensors");
  refusal(with_replaced("graph", "{", std::string(100'000, '[')), "nested");
  refusal(with_replaced("settings", "0.75", "0.00001"), "pixel_size_um");
  refusal(with_replaced("settings", "from-mean", "other"), "unknown setting");
  refusal(tampered([](Safetensors& file) { file.arrays["up.conv.bias"].values[0] = NAN; }), "NaN");
  refusal(tampered([](Safetensors& file) { file.arrays.erase("known_answer"); }), "known-answer");
  refusal(read_file(Path(SCANSTAIN_REFERENCE_FOLDER) / "forward-patchgan-batch-64.safetensors"),
          "not a scanstain model");
}

}  // namespace scanstain::testing
