#include "model/train/recipe.h"

#include <array>

#include "common/error.h"
#include "common/letter_case.h"
#include "common/numeric.h"
#include "model/architectures.h"

namespace scanstain {
namespace {

enum class Judges { kNone, kJoint, kSeparate };

struct TableRow {
  const char* name;
  Layout layout;
  bool compositing;
  Judges judges;
  Norm norm;  // the one with which the table's parameter count holds
};
constexpr std::array<TableRow, 7> kTable{{{"MCD", Layout::kMutual, true, Judges::kJoint, Norm::kBatch},
                                          {"MC", Layout::kMutual, true, Judges::kSeparate, Norm::kBatch},
                                          {"MD", Layout::kMutual, false, Judges::kJoint, Norm::kBatch},
                                          {"M", Layout::kMutual, false, Judges::kSeparate, Norm::kBatch},
                                          {"D", Layout::kShared, false, Judges::kJoint, Norm::kBatch},
                                          {"pix2pix", Layout::kTwice, false, Judges::kSeparate, Norm::kBatch},
                                          {"Regression", Layout::kMutual, true, Judges::kNone, Norm::kInstance}}};

std::vector<Discriminator> discriminators(Judges judges, Norm norm, int filters) {
  if (judges == Judges::kNone) return {};
  if (judges == Judges::kJoint) return {{patchgan(3, norm, filters), 0}};
  return {{patchgan(2, norm, filters), 0}, {patchgan(2, norm, filters, "disc.1"), 1}};
}

Recipe paper_recipe(const TableRow& row, int filters, Norm norm) {
  return {.name = row.name,
          .generator = hoechstgan_generator(row.layout, norm, filters),
          .discriminators = discriminators(row.judges, norm, filters),
          .loss = Loss::kAbsolute,
          .loss_weight = 2 * 100,
          .dropout = true,
          .compositing = row.compositing,
          .follows_paper = true,
          .optimiser = {.beta1 = 0.5F, .beta2 = 0.999F},
          .learning_rate = 2e-4F,
          .batch = 64,
          .crop_px = kPaperPatchPx};
}

constexpr OptimiserSettings kCompactOptimiser{.weight_decay = 0.05F, .muon = true};

Recipe compact_recipe(int filters, Norm norm) {
  return {.name = "compact",
          .generator = compact_stain_unet(filters, norm),
          .discriminators = discriminators(Judges::kJoint, norm, 16),
          .adversarial_weight = 1e-4F,
          .agreement = 6,
          .optimiser = kCompactOptimiser,
          .discriminator_rate = 0.1F,
          .output_bias = -4};  // stains are nearly black, and a bias would take thousands of steps to get there
}

std::string plain_name(std::string name) {
  name = lower_case(std::move(name));
  constexpr std::string_view kPrefix = "hoechstgan-";
  if (name.starts_with(kPrefix)) name.erase(0, kPrefix.size());
  return name == "regression-mc" ? "regression" : name == "compact-stain" ? "compact" : name;
}

}  // namespace

Schedule paper_schedule(double epoch, float learning_rate) {
  const double decay = 1 - std::max(0.0, std::floor(epoch) - 20) / 11;
  const float beta = epoch < 8 ? 0 : epoch > 12 ? 1 : sigmoid(static_cast<float>(10 * ((epoch - 8) / 4 - 0.5)));
  return {static_cast<float>(learning_rate * decay), beta};
}

Schedule Recipe::schedule(int step) const {
  Schedule result = paper_schedule(static_cast<double>(kPaperEpochs) * step / steps, learning_rate);
  result.dropout_seed = hashed_bits(seed, step);
  if (follows_paper) return result;
  constexpr float kWarmUpShare = 0.02F;
  const float done = (static_cast<float>(step) + 0.5F) / static_cast<float>(steps);
  result.learning_rate = learning_rate * std::min(1.F, done / kWarmUpShare) * (1 + std::cos(kPi * done)) / 2;
  // Small batches differ widely, so the stored statistics average the last few percent of the run.
  result.norm_momentum = std::max(1 / static_cast<float>(step + 1), 50 / static_cast<float>(steps + 100));
  return result;
}

Arrays Recipe::discriminator_arrays() const {
  Arrays arrays;
  for (const Discriminator& discriminator : discriminators) arrays.merge(required_arrays(discriminator.graph));
  return arrays;
}

size_t Recipe::count_parameters() const {
  size_t count = scanstain::count_parameters(generator);
  for (const Discriminator& discriminator : discriminators) count += scanstain::count_parameters(discriminator.graph);
  return count;
}

Arrays Recipe::initial_weights() const {
  constexpr float kPaperDeviation = 0.02F;
  const auto initial = [&](const Graph& graph, bool as_paper) {
    Network network{graph, required_arrays(graph)};
    for (auto& [array_name, array] : network.weights)
      array.values.assign(array.expected_size(),
                          array_name.ends_with("norm.weight") || array_name.ends_with("var") ? 1 : 0);
    for (const Node& node : graph.nodes) {
      Random random(seed, fnv1a(node.name));
      const int taps = node.transposed ? 4 : node.kernel * node.kernel;
      const float bound = 1 / std::sqrt(static_cast<float>(taps * graph.channels(node.sources)));
      for (float& weight : network.values(node, "conv.weight"))
        weight = as_paper ? kPaperDeviation * random.bell() : random.uniform(-bound, bound);
      if (as_paper && node.norm == Norm::kBatch)
        for (float& gain : network.values(node, "norm.weight")) gain += kPaperDeviation * random.bell();
    }
    return std::move(network.weights);
  };
  Arrays weights = initial(generator, follows_paper);
  for (float& bias : weights.at(generator.nodes.back().name + ".conv.bias").values) bias = output_bias;
  for (const Discriminator& discriminator : discriminators) weights.merge(initial(discriminator.graph, true));
  return weights;
}

std::string Recipe::description() const {
  return text(name, " with ", generator.nodes.front().channels, " filters and ",
              generator.nodes[1].norm == Norm::kBatch ? "batch" : "instance", " norm; ",
              steps == kWholeEpochs ? text(kPaperEpochs, " epochs in") : text(steps), " steps of ", batch, " crops of ",
              crop_px, " px; ", optimiser.muon ? "Muon and " : "", optimiser.weight_decay > 0 ? "AdamW" : "Adam",
              " at ", learning_rate, discriminators.empty() ? "" : text("; adversarial weight ", adversarial_weight),
              agreement > 0 ? text("; agreement ", agreement) : "", "; seed ", seed);
}

std::vector<std::string> recipe_names() {
  std::vector<std::string> names{"compact"};
  for (const TableRow& row : kTable) names.emplace_back(row.name);
  return names;
}

Recipe named_recipe(const std::string& name, std::optional<int> filters, std::optional<Norm> norm) {
  if (plain_name(name) == "compact")
    return compact_recipe(filters.value_or(kCompactFilters), norm.value_or(Norm::kBatch));
  for (const TableRow& row : kTable)
    if (plain_name(name) == plain_name(row.name))
      return paper_recipe(row, filters.value_or(kPaperFilters), norm.value_or(row.norm));
  std::string known;
  for (const std::string& other : recipe_names()) known += (known.empty() ? "" : ", ") + other;
  throw Error("there is no recipe called '", name, "'; the recipes are ", known);
}

Recipe recipe_for(const Graph& generator) {
  for (const std::string& name : recipe_names())
    for (const Norm norm : {Norm::kBatch, Norm::kInstance})
      if (Recipe recipe = named_recipe(name, generator.nodes.front().channels, norm); recipe.generator == generator)
        return recipe;
  throw Error("no recipe trains a network like this one, or it does not give both CD3 and CD8");
}

Recipe glomerulus_recipe(std::optional<int> filters) {
  return {.name = "glomeruli",
          .generator = compact_glomerulus_unet(filters.value_or(kCompactFilters)),
          .loss = Loss::kMask,
          .optimiser = kCompactOptimiser,
          .output_bias = -3};
}

Recipe nucleus_recipe() {
  return {
      .name = "nuclei", .generator = compact_nucleus_unet(), .loss = Loss::kNucleus, .optimiser = kCompactOptimiser};
}

}  // namespace scanstain
