#include <bit>
#include <iomanip>

#include "common/error.h"
#include "firmware-host/file_jobs.h"
#include "model/architectures.h"
#include "model/metrics.h"
#include "model/model_file.h"
#include "model/train/nucleus_sampler.h"
#include "tools/training/split.h"
#include "tools/training/training_run.h"

namespace scanstain {
namespace {

constexpr double kModelPixelUm = 0.65;
constexpr double kMostMegapixels = 500;  // 10 bytes each are held in memory

struct Example {
  Image16 raw;
  Image<int> labels;
  double diameter_px;
};

std::vector<Example> load_examples(const TrainingJob& job) {
  std::vector<Example> examples;
  double megapixels = 0;
  for (const auto& [path, mask_path] : job.images_and_masks()) {
    const SlideFile file = open_slide_file(path);
    const SlideInput image(file, file.specimens().front(), job.data.reading, false);
    const auto mask = open_slide(mask_path);
    const Rect bounds = image.slide->info().bounds();
    if (bounds != mask->info().bounds()) throw Error(path.string(), " and its mask differ in size");
    if ((megapixels += 1e-6 * static_cast<double>(bounds.area())) > kMostMegapixels)
      throw Error("the images have more than the limit of ", kMostMegapixels, " megapixels; train on fewer");
    Example example{image.slide->read(image.channel, bounds), mask->read(0, bounds).cropped<int>(bounds), 0};
    example.diameter_px = median_diameter_px(example.labels);
    if (example.diameter_px > 0) examples.push_back(std::move(example));
  }
  if (examples.empty()) throw Error("no mask has a labelled nucleus");
  return examples;
}

/// As `scanstain segment nuclei --diameter` would see the example.
std::unique_ptr<WorkingImage> working_image(const Example& example, const Model& model, const Path& scratch_folder) {
  auto working = std::make_unique<WorkingImage>(
      SlideGrid{example.raw.rect, pixel_size_for_diameter_um(model, example.diameter_px)}, model.pixel_size_um,
      scratch_folder);
  for (int block = 0; block < working->block_count(); ++block)
    working->add_block(example.raw.cropped(working->block_rect(block)));
  return working;
}

double accuracy(const Model& model, const std::vector<const Example*>& examples, const TrainingJob& job) {
  Progress silent;
  ThreadPool pool(job.engine.threads);
  NetworkRunner runner(model, {"cpu", Precision::kFloat32, job.engine.threads, 1}, silent);
  ObjectMatches matches;
  for (const Example* example : examples) {
    const auto working = working_image(*example, model, job.scratch_folder());
    NucleusSet nuclei(NormalisedImage(*working), runner, job.scratch_folder());
    nuclei.advance(pool, silent);
    matches.add(nuclei.labels(example->labels.rect), example->labels);
  }
  return matches.accuracy();
}

}  // namespace

ModelCard train_nucleus_model(const TrainingJob& job, Team& hosts, Progress& progress) {
  if (job.recipe || job.filters || job.norm || !job.teacher.empty())
    throw Error("--recipe, --filters, --norm and --teacher are for staining models");
  const std::optional<Model> start = job.load_start(ModelKind::kNuclei);
  Recipe recipe = nucleus_recipe();
  if (start) recipe.generator = start->network.graph;
  recipe = job.adjusted(recipe);
  Model model;
  model.name = job.name;
  model.kind = ModelKind::kNuclei;
  model.pixel_size_um = kModelPixelUm;
  model.range_rule = job.range_rule.value_or(start ? start->range_rule : RangeRule::kFromBackground);
  TrainingRun run(job, recipe, rule_name(model.range_rule), start, hosts, progress);
  const std::vector<Example> examples = load_examples(job);
  std::vector<LabelledImage> images;
  std::vector<const Example*> judges;
  progress.begin("loading", std::ssize(examples));
  for (size_t i = 0; i < examples.size(); ++i) {
    progress.advance(1);
    const bool held_out = is_held_out(i, examples.size(), job.hold_out_every);
    if (held_out || examples.size() == 1) judges.push_back(&examples[i]);
    if (held_out) continue;
    const SlideStatistics statistics =
        fit_statistics(working_image(examples[i], model, job.scratch_folder())->survey());
    if (!statistics.has_signal) {
      progress.note(text("Warning: image ", i + 1, " shows only noise, and is left out."));
      continue;
    }
    ImageF normalised = examples[i].raw.cropped<float>(examples[i].raw.rect);
    for (float& value : normalised.pixels)
      value = static_cast<float>(statistics.range(model.range_rule).normalise(value));
    images.push_back({std::move(normalised), examples[i].labels});
  }
  const size_t trained_images = images.size();
  uint32_t fingerprint = 0;
  for (const LabelledImage& image : images)
    for (size_t i = 0; i < image.labels.pixels.size(); ++i)
      fingerprint =
          hashed_bits(fingerprint + image.labels.pixels[i], std::bit_cast<uint32_t>(image.normalised.pixels[i]));
  const NucleusSampler sampler(std::move(images), model.nucleus_diameter_px, recipe.generator.output_stride_px());
  model.network = run.train(recipe, std::cref(sampler), text(fingerprint));
  if (!run.is_leader()) return {};

  Model trial = parse_model(serialise_model(model), "just trained");
  constexpr std::array kProbabilities{0.4, 0.5, 0.6, 0.7};
  constexpr double kTie = 0.01;
  double best = 0, chosen = 0;
  progress.begin("fitting thresholds", kProbabilities.size());
  for (const double probability : kProbabilities) {
    trial.nucleus_thresholds.probability = probability;
    const double found = accuracy(trial, judges, job);
    progress.note(text("probability ", probability, ": accuracy ", found));
    progress.advance(1);
    // Near ties go to the stricter threshold: tissue has many more doubtful slivers than labelled images do.
    best = std::max(best, found);
    if (found < best - kTie) continue;
    chosen = found;
    model.nucleus_thresholds = trial.nucleus_thresholds;
  }
  model.card = job.card(
      "Outlines nuclei in fluorescence images as star-convex polygons.", recipe, start,
      {{"Trained on",
        text(trained_images, " labelled image(s) at many scales, and crowded composites of their nuclei.")},
       {"Thresholds",
        text(std::setprecision(3), "Chosen on ",
             examples.size() == 1 ? "the training image itself" : text(judges.size(), " image(s) kept out of training"),
             ", where TP / (TP + FP + FN) at IoU 0.5 was ", chosen, '.')}});
  run.finish(model);
  return model.card;
}

}  // namespace scanstain
