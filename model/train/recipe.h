#pragma once

#include <optional>

#include "model/train/parameters.h"

namespace scanstain {

enum class Loss { kIntensity, kAbsolute, kNucleus, kMask };

/// A PatchGAN that is shown the nuclear input and some of the stains.
struct Discriminator {
  Graph graph;
  int first_stain;

  int stains() const { return graph.input_channels - 1; }
};

/// What changes in the course of a run.
struct Schedule {
  float learning_rate;
  float beta = 1;  ///< The generated share of the CD3 that `e2` reads.
  float norm_momentum = 0.1F;
  uint32_t dropout_seed = 0;
};

/// All that decides what a run does with its samples.
struct Recipe {
  static constexpr int kWholeEpochs = -1;  ///< For `steps`, until the images say how many the paper's epochs take.
  std::string name;
  Graph generator;
  std::vector<Discriminator> discriminators;
  Loss loss = Loss::kIntensity;
  float loss_weight = 1;         ///< Of the mean over all pixels and stains.
  float adversarial_weight = 1;  ///< Of the discriminators' verdicts, in the generator's loss.
  float agreement = 0;           ///< Above 0, crops come as twins (twins.h), and this weighs their disagreement.
  bool dropout = false, compositing = false;
  /// The paper's initial weights and its schedule, stretched over `steps`. Otherwise a warm-up and a cosine decay.
  bool follows_paper = false;
  OptimiserSettings optimiser, discriminator_optimiser{.beta1 = 0.5F, .beta2 = 0.999F};
  float learning_rate = 3e-3F;
  float discriminator_rate = 1;  ///< As a share of the generator's.
  float output_bias = 0;         ///< Where the last layer's biases start.
  int steps = 10000, batch = 8, crop_px = 128;
  uint32_t seed = 1;

  bool gives_stains() const { return loss == Loss::kIntensity || loss == Loss::kAbsolute; }
  Schedule schedule(int step) const;
  /// The discriminators' arrays, without values.
  Arrays discriminator_arrays() const;
  size_t count_parameters() const;
  /// For the generator and the discriminators.
  Arrays initial_weights() const;
  /// One line, which differs between recipes that train differently.
  std::string description() const;
};

constexpr int kPaperEpochs = 31;
/// `epoch` is fractional, from 0.
Schedule paper_schedule(double epoch, float learning_rate);

/// "compact", and then the rows of the paper's Table 2.
std::vector<std::string> recipe_names();
/// Names may be in any letter case, and may start with "hoechstgan-". `filters` and `norm` replace the recipe's own.
Recipe named_recipe(const std::string& name, std::optional<int> filters = {}, std::optional<Norm> norm = {});
/// The recipe for a network of this kind: the compact one, or the first row of the table that has its layout.
Recipe recipe_for(const Graph& generator);
Recipe nucleus_recipe();
Recipe glomerulus_recipe(std::optional<int> filters = {});

}  // namespace scanstain
