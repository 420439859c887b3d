#include <iomanip>

#include "common/error.h"
#include "common/resample.h"
#include "firmware-host/file_jobs.h"
#include "io/slide_choices.h"
#include "model/architectures.h"
#include "model/metrics.h"
#include "model/model_file.h"
#include "model/train/stain_sampler.h"
#include "tools/training/training_job.h"

namespace scanstain {
namespace {

constexpr double kMostTrainingGigapixels = 1;      // at the model's pixel size; 6 bytes each are held in memory
constexpr double kDefaultPositiveShare = 2.0 / 9;  // of a stain's range
constexpr std::array kChannelRoles{"nuclear", "CD3", "CD8"};

struct TrainingFile {
  InputChoices choices;
  std::array<int, 3> channels;
  size_t group;
  StainedImage image;
};

/// Opens every file, so that a bad one is reported before any long work.
std::vector<TrainingFile> list_files(const TrainingJob& job) {
  std::vector<TrainingFile> files;
  double gigapixels = 0;
  for (size_t group = 0; group < job.groups.size(); ++group) {
    for (const Path& given : job.groups[group]) {
      for (const Path& path : tiff_files(given)) try {
          const InputChoices choices{path, job.nuclear_channel, job.pixel_size_um, {}};
          const SlideInput input(choices);
          const SlideInfo& info = input.slide->info();
          files.push_back({choices,
                           {input.channel, choose_marker_channel(info, "CD3", job.cd3_channel, "--cd3"),
                            choose_marker_channel(info, "CD8", job.cd8_channel, "--cd8")},
                           group,
                           {}});
          gigapixels += 1e-9 * static_cast<double>(input.description.grid.bounds_at(job.model_pixel_size_um).area());
        } catch (const Error& error) {
          throw Error("cannot train on ", path.string(), ": ", error.what());
        }
    }
  }
  if (gigapixels > kMostTrainingGigapixels)
    throw Error("the slides have ", gigapixels, " gigapixels at the model's pixel size, and the limit is ",
                kMostTrainingGigapixels, "; train on fewer");
  return files;
}

Image16 load_plane(const TrainingJob& job, const SlideInput& input, int channel, Survey& survey, ThreadPool& pool) {
  const SlideGrid& grid = input.description.grid;
  Progress silent;
  WorkingImage working(grid, job.model_pixel_size_um, job.scratch_folder);
  working.add_slide(*input.slide, channel, pool, silent);
  survey.add(working.survey());
  Image16 plane(grid.bounds_at(job.model_pixel_size_um));
  constexpr int kBandRows = 128;
  pool.run(ceil_div(plane.rect.height, kBandRows), [&](int band, int) {
    plane.paste(
        quantise(working.sample({0, band * kBandRows, plane.rect.width, kBandRows}, job.model_pixel_size_um, 0), 1));
  });
  return plane;
}

void load_group(const TrainingJob& job, std::span<TrainingFile> files, ThreadPool& pool, Progress& progress) {
  for (size_t role = 0; role < kChannelRoles.size(); ++role) {
    Survey survey;
    std::vector<SlideStatistics> alone;
    for (TrainingFile& file : files) {
      Survey own;
      file.image.planes[role] = load_plane(job, SlideInput(file.choices), file.channels[role], own, pool);
      alone.push_back(fit_statistics(own));
      survey.add(own);
      progress.advance(1);
    }
    const SlideStatistics statistics = fit_statistics(survey);
    if (!statistics.has_signal)
      throw Error("the ", kChannelRoles[role], " channel of ", files.front().choices.path.string(),
                  " shows only glass or noise; leave that slide out");
    IntensityRange range = statistics.range(job.range_rule);
    if (role > 0 && job.stain_white) range.high = *job.stain_white;
    if (!(range.high > range.low))
      throw Error("--stain-white must be above ", range.low, ", where the range of ", kChannelRoles[role], " starts");
    for (size_t i = 0; i < files.size(); ++i) {
      files[i].image.ranges[role] = range;
      if (role == 0 && alone[i].has_signal)
        files[i].image.gain_alone = static_cast<float>(1 / range.normalise(alone[i].range(job.range_rule).high));
    }
  }
}

struct JudgedCells {
  std::vector<ScoredCell> cd3, cd8;

  void add(const JudgedCells& more) {
    cd3.insert(cd3.end(), more.cd3.begin(), more.cd3.end());
    cd8.insert(cd8.end(), more.cd8.begin(), more.cd8.end());
  }
};

/// Stains a file as `scanstain stain` would, with its own statistics, and reads the real stains at each cell.
JudgedCells judge_cells(const TrainingJob& job, const TrainingFile& file, Networks& networks, ThreadPool& pool) {
  const SlideInput input(file.choices);
  Progress silent;
  WorkingImage working(input.description.grid, networks.finest_pixel_um(), job.scratch_folder);
  working.add_slide(*input.slide, input.channel, pool, silent);
  SlideAnalysis analysis(NormalisedImage(working), networks, job.scratch_folder);
  analysis.advance(pool, silent);
  const double scale = input.description.grid.pixel_size_um / job.model_pixel_size_um;
  const double radius_px = networks.stain.model().cell_thresholds.radius_um / job.model_pixel_size_um;
  const auto is_positive = [&](const Cell& cell, int role) {
    const Image16& plane = file.image.planes[role];
    const double x = cell.centroid.x * scale, y = cell.centroid.y * scale;
    const Rect around = Rect{floor_int(x), floor_int(y), 1, 1}.grown(ceil_int(radius_px)).intersection(plane.rect);
    const double mean = disc_mean(plane.cropped<float>(around), x, y, radius_px);
    return job.positive_level ? mean >= *job.positive_level
                              : file.image.ranges[role].normalise(mean) >= kDefaultPositiveShare;
  };
  JudgedCells judged;
  for (int tile = 0; tile < analysis.nuclei.tile_count(); ++tile) {
    for (const Cell& cell : analysis.cells(tile)) {
      judged.cd3.push_back({cell.cd3 / VirtualStain::kWhite, is_positive(cell, 1)});
      judged.cd8.push_back({cell.cd8 / VirtualStain::kWhite, judged.cd3.back().positive && is_positive(cell, 2)});
    }
  }
  return judged;
}

size_t count_positive(const std::vector<ScoredCell>& cells) {
  return std::count_if(cells.begin(), cells.end(), [](const ScoredCell& cell) { return cell.positive; });
}

/// Thresholds at which as many cells are called positive as really are.
void fit_thresholds(const JudgedCells& judged, CellThresholds& thresholds) {
  std::vector<double> scores;
  for (const ScoredCell& cell : judged.cd3) scores.push_back(cell.score);
  thresholds.cd3 = threshold_for_count(scores, count_positive(judged.cd3));
  scores.clear();
  for (size_t i = 0; i < judged.cd8.size(); ++i)
    if (judged.cd3[i].score >= thresholds.cd3) scores.push_back(judged.cd8[i].score);
  thresholds.cd8 = threshold_for_count(scores, count_positive(judged.cd8));
}

std::string describe_quality(const char* name, const std::vector<ScoredCell>& cells) {
  const RankingQuality quality = ranking_quality(cells);
  return text(std::setprecision(3), name, ": ", count_positive(cells), " positive, AUROC ", quality.auroc,
              ", average precision ", quality.average_precision, '.');
}

}  // namespace

Model train_stain_model(const TrainingJob& job, Progress& progress) {
  std::vector<TrainingFile> files = list_files(job);
  Model nucleus_model =
      checked_kind(job.nucleus_model ? load_model(*job.nucleus_model) : starter_model(ModelKind::kNuclei),
                   ModelKind::kNuclei, "--nucleus-model");
  ThreadPool pool(job.settings.threads);
  progress.begin("loading", 3 * std::ssize(files));
  for (auto first = files.begin(); first != files.end();) {
    const auto last = std::find_if(first, files.end(), [&](const auto& file) { return file.group != first->group; });
    load_group(job, {first, last}, pool, progress);
    first = last;
  }
  std::vector<const StainedImage*> images;
  for (size_t i = 0; i < files.size(); ++i)
    if (!job.is_held_out(i, files.size())) images.push_back(&files[i].image);

  Model model;
  model.name = job.name;
  model.pixel_size_um = job.model_pixel_size_um;
  model.range_rule = job.range_rule;
  TrainingSettings settings = job.settings;
  settings.agreement = job.agreement;
  settings.output_bias = -4;  // stains are nearly black, and a bias would take thousands of steps to get there
  model.network = train_network(compact_stain_unet(), StainSampler(images), intensity_loss, settings, progress);

  Networks networks(parse_model(serialise_model(model), "just trained"), std::move(nucleus_model),
                    {"cpu", Precision::kFloat32, job.settings.threads, 1}, progress);
  // Regions differ more than trained and unseen files do, so every file has a say in the thresholds.
  JudgedCells all, held_out;
  progress.begin("fitting thresholds", std::ssize(files));
  for (size_t i = 0; i < files.size(); ++i) {
    const JudgedCells judged = judge_cells(job, files[i], networks, pool);
    all.add(judged);
    if (job.is_held_out(i, files.size())) held_out.add(judged);
    progress.advance(1);
  }
  fit_thresholds(all, model.cell_thresholds);
  if (count_positive(all.cd3) == 0)
    progress.note("Warning: no cell in these files is really CD3+, so this model calls none; see --positive-level.");
  model.card = job.card(
      "Predicts CD3 and CD8 from a nuclear stain.",
      {{"Trained on", text(images.size(), " of ", files.size(), " file(s) from ", job.groups.size(), " slide(s).")},
       {"Thresholds",
        text("Set so that the counts over all of the files are unbiased. A cell counts as really positive where the "
             "real stain's mean within ",
             model.cell_thresholds.radius_um, " um reaches ",
             job.positive_level ? text("grey level ", *job.positive_level) : "2/9 of its range",
             ": a threshold, not a person's label.")},
       {"Files kept out of training", held_out.cd3.empty()
                                          ? "None, so nothing was measured."
                                          : text(held_out.cd3.size(), " cells. ", describe_quality("CD3", held_out.cd3),
                                                 ' ', describe_quality("CD3 and CD8", held_out.cd8))}});
  return model;
}

}  // namespace scanstain
