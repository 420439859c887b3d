#pragma once

#include <optional>

#include "common/file.h"
#include "model/model.h"
#include "model/train/trainer.h"

namespace scanstain {

struct TrainingJob {
  /// Files or folders. Each inner list is one slide, whose files share their statistics.
  std::vector<std::vector<Path>> groups;
  TrainingSettings settings;
  int hold_out_every = 6;  ///< Every such file is kept out of training, to measure the model.
  RangeRule range_rule = RangeRule::kFromBackground;
  std::string name, credit, limits;
  Path scratch_folder;

  // For staining models.
  std::string nuclear_channel, cd3_channel, cd8_channel;
  std::optional<double> pixel_size_um;
  double model_pixel_size_um = 1.3;
  std::optional<double> stain_white, positive_level;  ///< In raw grey levels.
  std::optional<Path> nucleus_model;
  float agreement = 6;  ///< As in TrainingSettings.

  /// With fewer files than `hold_out_every` the last is held out; a single file never is.
  bool is_held_out(size_t index, size_t files) const;
  /// Puts what was measured between the card's standing entries.
  ModelCard card(const std::string& purpose, const ModelCard& measured) const;
};

/// A folder's TIFF files in order of name, or the file itself. Throws if a folder has none.
std::vector<Path> tiff_files(const Path& path);

Model train_stain_model(const TrainingJob& job, Progress& progress);
/// Each input is a folder with images/ and masks/ that hold files of the same names.
Model train_nucleus_model(const TrainingJob& job, Progress& progress);

}  // namespace scanstain
