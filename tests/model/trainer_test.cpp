#include "model/train/trainer.h"

#include "common/file.h"
#include "model/cpu/cpu_training.h"
#include "model/train/twins.h"
#include "tests/support/plain_network.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

/// Each of two channels is bright where the input is on one side of zero.
void sign_task(Random& random, int, std::span<float> input, std::span<float> target) {
  for (size_t i = 0; i < input.size(); ++i) {
    input[i] = i % 8 == 0 ? random.uniform(-1, 1) : input[i - 1];
    target[2 * i] = input[i] > 0 ? 1 : 0;
    target[2 * i + 1] = 1 - target[2 * i];
  }
}

Recipe short_recipe(int filters = 32) {
  Recipe recipe = named_recipe("compact", filters);
  recipe.steps = 80;
  recipe.batch = 5;
  recipe.crop_px = 32;
  recipe.learning_rate = 0.01F;
  recipe.agreement = 0.5F;
  return recipe;
}

Checkpoint train(const Recipe& recipe, const Sampler& sampler, int threads, int until_step,
                 std::optional<Checkpoint> start = {}) {
  Team alone;
  const auto device = make_cpu_training_device(Precision::kFloat32, threads, alone);
  Trainer trainer(*device, alone, recipe, sampler, {threads, 30},
                  start ? *start : Checkpoint{.arrays = recipe.initial_weights()});
  while (trainer.state().step < until_step) trainer.advance();
  return trainer.checkpoint();
}

/// What tests/reference/format-1.checkpoint was trained by, for three steps.
Recipe stored_recipe() {
  Recipe recipe = short_recipe(2);
  recipe.discriminators.clear();
  return recipe;
}

}  // namespace

TEST_CASE("training learns, and gives the same bits on other threads and after a resume", "[training]") {
  const Recipe recipe = short_recipe();
  const Checkpoint whole = train(recipe, sign_task, 1, recipe.steps);
  const Checkpoint halfway = parse_checkpoint(serialise_checkpoint(train(recipe, sign_task, 3, 37)));
  const bool is_same =
      serialise_checkpoint(train(recipe, sign_task, 2, recipe.steps, halfway)) == serialise_checkpoint(whole);
  CHECK(is_same);

  const Shape shape{1, 32, 32, 1};
  std::vector<float> input(shape.elements()), target(2 * input.size());
  Random random(99);
  sign_task(random, 32, input, target);
  const std::vector<double> output = run_plainly({recipe.generator, whole.arrays}, shape, input);
  double loss = 0;
  for (size_t i = 0; i < output.size(); ++i) loss += formulas::cross_entropy(static_cast<float>(output[i]), target[i]);
  CHECK(loss / static_cast<double>(output.size()) < 0.25);
}

TEST_CASE("training stops on NaN, and on a stain that stays black", "[training]") {
  const auto poisoned = [](Random& random, int side_px, std::span<float> input, std::span<float> wanted) {
    sign_task(random, side_px, input, wanted);
    wanted[2 * (side_px / 2 * side_px + side_px / 2)] = NAN;  // the centre, which both twins show
  };
  CHECK_THROWS_WITH(train(short_recipe(4), poisoned, 1, 5), MENTIONS("diverged at step 1"));

  // Nothing in the input says where the rare bright pixels are, so the best guess is black.
  const auto unpredictable = [](Random& random, int side_px, std::span<float> input, std::span<float> target) {
    sign_task(random, side_px, input, target);
    for (size_t i = 1; i < target.size(); i += 2) target[i] = random.chance(0.001F) ? 1 : 0;
  };
  Recipe recipe = short_recipe(4);
  recipe.steps = 400;
  recipe.learning_rate = 0.05F;
  CHECK_THROWS_WITH(train(recipe, unpredictable, 1, recipe.steps), MENTIONS("CD8 has collapsed to black"));
}

TEST_CASE("a checkpoint in format version 1 resumes, and any damage to it is refused", "[training]") {
  const std::string bytes = read_small_file(Path(SCANSTAIN_REFERENCE_FOLDER) / "format-1.checkpoint", 1 << 20);
  const Checkpoint stored = parse_checkpoint(bytes);
  REQUIRE(stored.state.step == 3);
  const Checkpoint resumed = train(stored_recipe(), sign_task, 1, 5, stored),
                   whole = train(stored_recipe(), sign_task, 1, 5);
  CHECK(resumed.counters.value().generator_updates == 5);
  CHECK(resumed.state.history.size() == 5);
  CHECK(relative_l2_error(resumed.arrays.at("head.conv.weight").values, whole.arrays.at("head.conv.weight").values) <
        1e-3);
  Random random(5);
  for (int trial = 0; trial < 300; ++trial) {
    const int position = random.below(bytes.size());
    std::string damaged = bytes;
    damaged[position] = static_cast<char>(damaged[position] ^ (1 + random.below(255)));
    REQUIRE_THROWS(parse_checkpoint(damaged));
    REQUIRE_THROWS(parse_checkpoint(bytes.substr(0, position)));
  }
}

TEST_CASE("twins show one sample, at the shift that they report", "[training]") {
  constexpr int kSidePx = 32;
  constexpr size_t kPixels = size_t{kSidePx} * kSidePx;
  std::vector<float> inputs(2 * kPixels), targets(4 * kPixels), unused(targets.size());
  const auto disagreement = [&](formulas::TwinShift shift) {
    const float scale = 1;
    double sum = 0;
    for (int row = 0; row < kSidePx; ++row)
      sum += formulas::Disagreement{targets.data(), &scale, &shift, unused.data(), 1, kSidePx, 2}(row);
    return sum;
  };
  Random random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const formulas::TwinShift shift = draw_twins(sign_task, random, kSidePx, inputs, targets);
    REQUIRE(disagreement(shift) == 0);
    REQUIRE(disagreement({shift.dx > 0 ? shift.dx - 1 : shift.dx + 1, shift.dy, shift.orientation}) > 0);
  }
}

}  // namespace scanstain::testing
