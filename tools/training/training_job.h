#pragma once

#include "model/train/recipe.h"
#include "tools/training/stained_set.h"

namespace scanstain {

/// What the user asked of `scanstain train`. Empty fields are the recipe's.
struct TrainingJob {
  DataChoices data;
  Path output;
  EngineOptions engine;  ///< Its batch is unused.
  std::optional<std::string> recipe;
  std::optional<int> filters, steps, batch, crop_px, patience_steps;
  std::optional<Norm> norm;
  std::optional<bool> muon;
  std::optional<float> learning_rate;
  std::optional<RangeRule> range_rule;
  uint32_t seed = 1;
  int hold_out_every = 6;
  double checkpoint_every_s = 300;
  bool restart = false;
  std::string name, credit, limits;
  Path start_model;  ///< To fine-tune.

  // For staining models.
  std::optional<double> model_pixel_size_um;
  std::optional<float> agreement, adversarial_weight;
  Path nucleus_model, teacher;
  float teacher_share = 0.5F;
  bool fits_on_all = false;  ///< Whether the training images help to set the thresholds and the calibration.

  Path scratch_folder() const { return output.has_parent_path() ? output.parent_path() : "."; }
  Path checkpoint_path() const { return output.string() + ".checkpoint"; }
  Path page_path() const { return output.string() + ".html"; }

  /// From inputs that are folders with images/ and masks/, which hold files of the same names.
  std::vector<std::pair<Path, Path>> images_and_masks() const;
  /// The model to fine-tune, if there is one.
  std::optional<Model> load_start(ModelKind kind) const;
  /// The recipe with the user's choices. Throws if they do not suit it.
  Recipe adjusted(Recipe chosen) const;
  /// Puts what was measured between the card's standing entries.
  ModelCard card(const std::string& purpose, const Recipe& used, const std::optional<Model>& start,
                 const ModelCard& measured) const;
};

/// The word "starter" names the built-in model, unless a file has that name.
Model model_or_starter(const Path& path, ModelKind kind);

/// These train on every rank of `hosts`. The first rank writes the model and the page, and returns the model's card.
ModelCard train_stain_model(const TrainingJob& job, Team& hosts, Progress& progress);
ModelCard train_nucleus_model(const TrainingJob& job, Team& hosts, Progress& progress);
ModelCard train_glomerulus_model(const TrainingJob& job, Team& hosts, Progress& progress);

}  // namespace scanstain
