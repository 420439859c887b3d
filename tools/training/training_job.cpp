#include "tools/training/training_job.h"

#include "common/error.h"
#include "model/model_file.h"

namespace scanstain {

Model model_or_starter(const Path& path, ModelKind kind) {
  return path == "starter" && !std::filesystem::exists(path) ? starter_model(kind) : load_model(path);
}

std::vector<std::pair<Path, Path>> TrainingJob::images_and_masks() const {
  std::vector<std::pair<Path, Path>> pairs;
  for (const Path& folder : data.paths()) {
    if (!std::filesystem::is_directory(folder / "images") || !std::filesystem::is_directory(folder / "masks"))
      throw Error(folder.string(), " must be a folder with images/ and masks/ that hold images of the same names");
    for (const Path& path : slide_files(folder / "images"))
      pairs.emplace_back(path, folder / "masks" / path.filename());
  }
  return pairs;
}

std::optional<Model> TrainingJob::load_start(ModelKind kind) const {
  if (start_model.empty()) {
    if (steps == 0) throw Error("--steps 0 only fits the thresholds of the model given with --from");
    return std::nullopt;
  }
  if (filters || norm) throw Error("--filters and --norm cannot change the model given with --from");
  return checked_kind(model_or_starter(start_model, kind), kind, "--from");
}

Recipe TrainingJob::adjusted(Recipe chosen) const {
  constexpr float kFineTuningRate = 0.2F;
  chosen.steps = steps.value_or(chosen.steps);
  chosen.batch = batch.value_or(chosen.batch);
  chosen.crop_px = crop_px.value_or(chosen.crop_px);
  chosen.seed = seed;
  chosen.learning_rate = learning_rate.value_or(chosen.learning_rate * (start_model.empty() ? 1 : kFineTuningRate));
  chosen.optimiser.muon = muon.value_or(chosen.optimiser.muon);
  chosen.agreement = agreement.value_or(chosen.agreement);
  chosen.adversarial_weight = adversarial_weight.value_or(chosen.adversarial_weight);
  if (chosen.adversarial_weight == 0) chosen.discriminators.clear();
  if (!start_model.empty()) chosen.compositing = false;  // a trained generator is past that stage
  if (adversarial_weight > 0 && chosen.discriminators.empty())
    throw Error("--adversarial needs a recipe with a discriminator, and ", chosen.name, " has none");
  if (chosen.agreement > 0 && chosen.loss != Loss::kIntensity) throw Error("--agreement is for the compact recipe");
  if (const int multiple = std::max(16, chosen.generator.alignment_px()); chosen.crop_px % multiple != 0)
    throw Error("--crop must be a multiple of ", multiple, " for the recipe ", chosen.name);
  if (sizeof(float) * count_parameters(chosen.generator) > (kMaxModelGib << 30) * 99 / 100)
    throw Error("this generator would not fit the limit of ", kMaxModelGib, " GiB for a model; use fewer --filters");
  return chosen;
}

ModelCard TrainingJob::card(const std::string& purpose, const Recipe& used, const std::optional<Model>& start,
                            const ModelCard& measured) const {
  ModelCard entries{{"Purpose", purpose + " For research use only."}};
  if (!credit.empty()) entries.emplace_back("Data", credit);
  if (start) {
    entries.emplace_back("Started from", text(start->name, ", SHA-256 ", start->sha256, '.'));
    std::string credits;
    for (const auto& [heading, body] : start->card)
      if (heading == "Data" || heading == "Earlier data") credits += ' ' + body;
    if (!credits.empty()) entries.emplace_back("Earlier data", credits.substr(1));
  }
  entries.insert(entries.end(), measured.begin(), measured.end());
  entries.emplace_back(
      "Not shown", limits.empty() ? "Nothing is known of its results on other slides, tissues or scanners." : limits);
  entries.emplace_back("Recipe", text("scanstain " SCANSTAIN_VERSION "; ", used.description(), '.'));
  return entries;
}

}  // namespace scanstain
