#pragma once

#include "firmware-host/file_jobs.h"
#include "tools/archive/cohort.h"

namespace scanstain {

struct StainChoices {
  ReadChoices reading;
  std::optional<int> scene;
  Outlines outlines = Outlines::kAuto;
  bool has_labels = false;
  Path regions;     ///< A file for one scene, or a folder of them named after the slides.
  Path statistics;  ///< An earlier summary.json.
};

/// Stains files one after another with the same networks. A slide's failure is an outcome; an interruption, or a
/// failure of the networks, is thrown.
class ArchiveJob {
 public:
  ArchiveJob(StainChoices choices, Model stain_model, Model nucleus_model, EngineOptions engine, Progress& progress);

  /// Several scenes get a folder each within `folder`, under a summary of them all. `name` is the slide's within a
  /// folder of regions. With `skips_finished`, results of the same file and settings are left as they are.
  std::vector<Outcome> stain(const Path& path, const Path& name, const Path& folder, bool skips_finished);

 private:
  /// Returns whether it was finished before.
  bool stain_scene(const SlideFile& file, int scene, const Path& name, const Path& folder, bool skips_finished);
  std::optional<Path> find_regions(const SlideFile& file, int scene, const Path& name) const;
  Outcome attempt(Outcome outcome, const std::function<bool()>& work);

  StainChoices choices_;
  std::optional<Normalisation> given_;
  std::string settings_;                           // all that the results depend on, but the slide and its regions
  std::optional<std::pair<Model, Model>> models_;  // until the first slide needs the networks
  std::optional<Networks> networks_;
  const EngineOptions engine_;
  ThreadPool pool_;
  Progress& progress_;
};

}  // namespace scanstain
