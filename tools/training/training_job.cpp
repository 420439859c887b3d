#include "tools/training/training_job.h"

#include <algorithm>
#include <regex>

#include "common/error.h"

namespace scanstain {

bool TrainingJob::is_held_out(size_t index, size_t files) const {
  const size_t period = std::min<size_t>(hold_out_every, files);
  return period > 1 && index % period == period - 1;
}

ModelCard TrainingJob::card(const std::string& purpose, const ModelCard& measured) const {
  ModelCard entries{{"Purpose", purpose + " For research use only."}};
  if (!credit.empty()) entries.emplace_back("Data", credit);
  entries.insert(entries.end(), measured.begin(), measured.end());
  entries.emplace_back(
      "Not shown", limits.empty() ? "Nothing is known of its results on other slides, tissues or scanners." : limits);
  entries.emplace_back("Recipe", text("scanstain " SCANSTAIN_VERSION "; ", settings.steps, " steps of ", settings.batch,
                                      " crops of ", settings.crop_px, " px; ", settings.muon ? "Muon and " : "",
                                      "AdamW at ", settings.learning_rate, "; seed ", settings.seed, '.'));
  return entries;
}

std::vector<Path> tiff_files(const Path& path) {
  if (!std::filesystem::is_directory(path)) return {path};
  const std::regex visible_tiff(R"([^.].*\.(tiff?|btf))", std::regex::icase);
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(path))
    if (std::regex_match(entry.path().filename().string(), visible_tiff)) files.push_back(entry.path());
  if (files.empty()) throw Error("the folder ", path.string(), " has no TIFF files");
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace scanstain
