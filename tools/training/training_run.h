#pragma once

#include "io/output_files.h"
#include "model/train/trainer.h"
#include "tools/training/evaluation.h"
#include "tools/training/training_job.h"

namespace scanstain {

/// The device that the options allow, for this rank of `hosts`, which must outlive it. Throws if there is none.
std::unique_ptr<TrainingDevice> open_training_device(const EngineOptions& options, Team& hosts);

/// What surrounds a long run: its checkpoint, its page and its model file. Only the first rank writes them.
class TrainingRun {
 public:
  /// Claims the output, opens the device, and reads the checkpoint if there is one. Throws if that is damaged or is
  /// from another run. `settings` describes what the weights depend on besides the recipe, the start and the images.
  TrainingRun(const TrainingJob& job, const Recipe& recipe, const std::string& settings,
              const std::optional<Model>& start, Team& hosts, Progress& progress);

  /// Goes on from the checkpoint, or starts from the given model or random weights. `data` describes the images.
  /// If it is cancelled, it saves a checkpoint first.
  Network train(const Recipe& recipe, const Sampler& sampler, const std::string& data);

  /// Whether the stain was black when training ended, though not for long enough to stop it.
  bool ended_black(Stain stain) const { return black_steps_.at(stain) > 0; }
  bool is_leader() const { return hosts_.rank() == 0; }
  /// Writes the model, completes the page with `sections`, and removes the checkpoint.
  void finish(const Model& model, const std::string& sections = {});

 private:
  Checkpoint starting_point(const Recipe& recipe, const std::string& data);
  void take_steps(Trainer& trainer, const Recipe& recipe, const std::string& data);
  void write_file(const Path& path, std::string_view bytes) const;
  void write_page(const std::string& status, const std::string& sections, bool is_running) const;
  void update_curves(const Trainer& trainer, const Recipe& recipe);

  const TrainingJob& job_;
  const std::optional<Model>& start_;
  const std::string options_;
  Team& hosts_;
  Progress& progress_;
  OutputFiles files_;
  File* model_file_ = nullptr;
  std::unique_ptr<TrainingDevice> device_;
  std::optional<Checkpoint> resumed_;
  std::array<int, 2> black_steps_{};
  std::string curves_;  // a part of the page
};

}  // namespace scanstain
