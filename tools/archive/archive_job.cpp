#include "tools/archive/archive_job.h"

#include "firmware-host/summary.h"
#include "io/sources/scan_source.h"
#include "model/sha256.h"

namespace scanstain {
namespace {

namespace fs = std::filesystem;

bool is_finished(const Path& folder, const std::string& key) try {
  return read_summary_json(folder / "summary.json").at("provenance").at("key") == key;
} catch (const std::exception&) {
  return false;
}

void write_above_scenes(const Path& folder, const std::vector<Outcome>& scenes, const std::vector<Path>& inputs) {
  OutputFiles files(folder, inputs);
  files.create(kCohortTableName).append(cohort_table(scenes, folder));
  // Results of a single scene that were here must not pass for the whole file's.
  if (fs::exists(folder / "summary.json"))
    for (const char* name : {"summary.json", kStainImageName, "cells.csv", "cells.geojson", "report.html",
                             kLabelImageName, kRegionTableName, kQualityTableName})
      files.outdate(name);
  if (std::ranges::all_of(scenes, [](const Outcome& scene) { return scene.failure.empty(); }))
    files.create("summary.json").append(summary_of_scenes(scenes));
  files.commit();
}

}  // namespace

ArchiveJob::ArchiveJob(StainChoices choices, Model stain_model, Model nucleus_model, EngineOptions engine,
                       Progress& progress)
    : choices_(std::move(choices)),
      models_(std::in_place, std::move(stain_model), std::move(nucleus_model)),
      engine_(std::move(engine)),
      pool_(engine_.threads),
      progress_(progress) {
  ReadChoices& reading = choices_.reading;
  reading.threads = engine_.threads;
  Json statistics;
  if (!choices_.statistics.empty()) {
    const StoredSummary earlier = read_summary(choices_.statistics);
    if (!(given_ = earlier.normalisation))
      throw Error("--statistics: ", choices_.statistics.string(),
                  " has none; that slide showed no tissue, or is from version 0.1");
    reading.grey_scale = earlier.grey_scale;
    statistics = read_summary_json(choices_.statistics).at("normalisation");
  }
  settings_ = json_text({SCANSTAIN_VERSION, models_->first.sha256, models_->second.sha256, reading.channel,
                         reading.pixel_size_um.value_or(0), reading.z ? Json(*reading.z) : Json(),
                         reading.t.value_or(0), choices_.outlines, choices_.has_labels, statistics});
}

Outcome ArchiveJob::attempt(Outcome outcome, const std::function<bool()>& work) {
  try {
    outcome.was_finished_before = work();
  } catch (const std::bad_alloc&) {
    outcome.failure = "out of memory; try fewer --threads or a smaller --batch";
  } catch (const std::exception& error) {
    outcome.failure = error.what();
  }
  if (!outcome.failure.empty()) progress_.advance(0);  // it throws again if that was an interruption
  if (!models_ && !networks_) throw Error(outcome.failure);
  return outcome;
}

std::vector<Outcome> ArchiveJob::stain(const Path& path, const Path& name, const Path& folder, bool skips_finished) {
  const std::string slide = path.filename();
  std::vector<Outcome> outcomes;
  const Outcome whole = attempt({slide, folder}, [&] {
    if (fs::is_directory(path))
      throw Error(path.string(), is_scan_folder(path) ? " holds a scanner's raw frames; stain them with serve --watch"
                                                      : " is a folder that cannot be listed");
    const SlideFile file = open_slide_file(path);
    const std::vector<int> scenes = chosen_scenes(file, choices_.scene);
    if (scenes.size() == 1) return stain_scene(file, scenes.front(), name, folder, skips_finished);
    if (!choices_.regions.empty() && !fs::is_directory(choices_.regions))
      throw Error(path.string(), " has ", scenes.size(),
                  " scenes, and regions are drawn on one; give --scene, or a folder as --regions");
    for (const int scene : scenes) {
      const Path own = folder / scene_label(scene);
      progress_.note(text("Scene ", scene, ' ', file.scenes[scene].name));
      outcomes.push_back(attempt({slide, own}, [&] { return stain_scene(file, scene, name, own, skips_finished); }));
      if (std::string& failure = outcomes.back().failure; !failure.empty())
        failure = text("scene ", scene, ": ", failure);
    }
    write_above_scenes(folder, outcomes, file.files);
    return false;
  });
  if (outcomes.empty() || !whole.failure.empty()) outcomes.push_back(whole);
  return outcomes;
}

std::optional<Path> ArchiveJob::find_regions(const SlideFile& file, int scene, const Path& name) const {
  if (choices_.regions.empty()) return std::nullopt;
  if (!fs::is_directory(choices_.regions)) return choices_.regions;
  const std::string ending = (file.specimens().size() > 1 ? '-' + scene_label(scene) : "") + ".geojson";
  // QuPath names an export after the whole name of the file.
  for (const Path& stem : {name, name.parent_path() / file.path.filename()})
    if (Path path = choices_.regions / (stem.string() + ending); fs::exists(path)) return path;
  return std::nullopt;
}

bool ArchiveJob::stain_scene(const SlideFile& file, int scene, const Path& name, const Path& folder,
                             bool skips_finished) {
  const std::optional<Path> regions = find_regions(file, scene, name);
  ResultChoices results{choices_.outlines, choices_.has_labels};
  results.key = sha256_digits({settings_, file_signature(file), text(scene), regions ? file_signature(*regions) : ""});
  if (skips_finished && is_finished(folder, results.key)) return true;

  RegionFile annotations = regions ? read_regions(*regions) : RegionFile();
  results.regions = std::move(annotations.regions);
  const SlideInput input(file, scene, choices_.reading);
  if (annotations.left_out > 0)
    input.slide->add_notice(
        text(annotations.left_out, " point(s), line(s) or detection(s) are not counted as regions."));
  if (!regions && !choices_.regions.empty())
    input.slide->add_notice(text(choices_.regions.string(), " has no regions for this slide."));
  if (auto models = std::exchange(models_, std::nullopt))
    networks_.emplace(std::move(models->first), std::move(models->second), engine_, progress_);
  stain_file(input, std::move(results), *networks_, folder, pool_, progress_, given_);
  return false;
}

}  // namespace scanstain
