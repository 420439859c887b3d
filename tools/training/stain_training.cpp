#include <numeric>

#include "common/error.h"
#include "model/architectures.h"
#include "model/model_file.h"
#include "tools/training/evaluation_report.h"
#include "tools/training/plane_stack.h"
#include "tools/training/split.h"
#include "tools/training/training_run.h"

namespace scanstain {
namespace {

constexpr double kCompactPixelUm = 1.3;

Recipe choose_recipe(const TrainingJob& job, const std::optional<Model>& start) {
  if (!start) return job.adjusted(named_recipe(job.recipe.value_or("compact"), job.filters, job.norm));
  const Graph& graph = start->network.graph;
  Recipe recipe = recipe_for(graph);
  if (job.recipe) recipe = named_recipe(*job.recipe, graph.nodes[0].channels, graph.nodes[1].norm);
  if (recipe.generator != graph)
    throw Error("the recipe ", recipe.name, " has another generator than the model given with --from");
  return job.adjusted(recipe);
}

/// Without its network.
Model describe_model(const TrainingJob& job, const Recipe& recipe, const StainedSet& set,
                     const std::optional<Model>& start) {
  const bool as_paper = recipe.follows_paper || set.is_patches();
  Model model;
  model.name = job.name;
  model.pixel_size_um = job.model_pixel_size_um.value_or(start      ? start->pixel_size_um
                                                         : as_paper ? set.native_pixel_um()
                                                                    : kCompactPixelUm);
  model.range_rule = job.range_rule.value_or(start && !set.is_patches() ? start->range_rule
                                             : as_paper                 ? RangeRule::kFromMean
                                                                        : RangeRule::kFromBackground);
  if (start) model.cell_thresholds = start->cell_thresholds;
  if (set.is_patches() && model.range_rule != RangeRule::kFromMean)
    throw Error("patches come normalised from the mean; leave out --normalisation");
  return model;
}

/// An epoch shows as many pixels as the tissue has.
int steps_of_paper(const StainedSet& set, const Split& split, const Recipe& recipe) {
  double pixels = 0;
  for (const Place& place : split.places)
    pixels += static_cast<double>((set.is_patches() ? set.members[place.image].bounds : place.centres).area());
  return kPaperEpochs * ceil_int(pixels / recipe.crop_px / recipe.crop_px / recipe.batch);
}

/// What training sees: nothing beyond its own parts, and stains mixed with a teacher's if there is one.
class TrainingView {
 public:
  TrainingView(const StainedSet& set, const Split& split, const Path& scratch_folder)
      : set_(set), visible_(set.members.size()), taught_(scratch_folder) {
    for (const Part& part : split.training) visible_[part.image] = part.rect;
    for (const StainedSet::Member& member : set.members)
      for (size_t i = 0; i < kStains.size(); ++i) taught_.push(member.bounds);
  }

  StainVisitor teaching(float share) {
    teacher_share_ = share;
    return {[this](const VirtualPatch& patch) {
      for (const Stain stain : kStains)
        taught_.add(2 * patch.image + stain, quantise(patch.stains.at(stain), kTaughtWhite));
    }};
  }

  ImageF read(int image, int channel, const Rect& rect) const {
    ImageF plane = set_.read(image, channel, rect.intersection(visible_[image]));
    if (channel != kNuclearChannel && teacher_share_ > 0) {
      const ImageF taught = taught_.read<float>(2 * image + channel - 1, plane.rect);
      for (size_t i = 0; i < plane.pixels.size(); ++i)
        plane.pixels[i] = std::lerp(std::min(plane.pixels[i], 1.F), taught.pixels[i] / kTaughtWhite, teacher_share_);
    }
    return plane.rect == rect ? std::move(plane) : plane.cropped(rect);
  }

 private:
  static constexpr float kTaughtWhite = 60000;

  const StainedSet& set_;
  std::vector<Rect> visible_;
  PlaneStack taught_;
  float teacher_share_ = 0;
};

/// Returns the validation figures, and how the thresholds were set. `measure` keeps those that it fits.
std::pair<Evaluation, std::string> validate(
    const StainedSet& set, const Split& split, bool fits_on_all,
    const std::function<Evaluation(const std::vector<Part>&, Fitted)>& measure) {
  if (fits_on_all) {
    measure(set.whole(), {true, true});
    return {measure(split.validation, {false, false}), "Set so that the counts over all of the images are unbiased."};
  }
  const std::string usual =
      "Set so that the counts on the validation images, which were kept out of training, are unbiased.";
  Evaluation evaluation = measure(split.validation, {true, true});
  const Fitted unseen{evaluation.stains[kCd3].real_cells == 0, evaluation.stains[kCd8].real_cells == 0};
  if (!unseen[kCd8]) return {std::move(evaluation), usual};
  measure(set.whole(), unseen);  // images without positives would give a model that calls none anywhere
  return {measure(split.validation, {false, false}),
          unseen[kCd3]
              ? "No validation cell is really CD3+, so both are set for unbiased counts over all of the images."
              : usual + " But no cell there is really CD8+, so CD8's is set on all of the images."};
}

std::string warnings(const TrainingRun& run, const CellThresholds& thresholds) {
  std::string all;
  for (const Stain stain : kStains) {
    const char* role = kChannelRoles.at(channel_of(stain));
    if (run.ended_black(stain)) all += text(" The virtual ", role, " was black when training ended.");
    if ((stain == kCd3 ? thresholds.cd3 : thresholds.cd8) > 1)
      all += text(" This model calls no cell ", role, "+; see --positive-level.");
  }
  return all.empty() ? all : all.substr(1);
}

}  // namespace

ModelCard train_stain_model(const TrainingJob& job, Team& hosts, Progress& progress) {
  const std::optional<Model> start = job.load_start(ModelKind::kStain);
  std::optional<Model> teacher;
  if (!job.teacher.empty())
    teacher = checked_kind(model_or_starter(job.teacher, ModelKind::kStain), ModelKind::kStain, "--teacher");
  const Model nucleus_model =
      checked_kind(chosen_model(job.nucleus_model, ModelKind::kNuclei), ModelKind::kNuclei, "--nucleus-model");
  Recipe recipe = choose_recipe(job, start);
  const bool counts_epochs = recipe.follows_paper && !job.steps;
  if (counts_epochs) recipe.steps = Recipe::kWholeEpochs;
  ThreadPool pool(job.engine.threads);
  create_folder(job.scratch_folder());
  const std::unique_ptr<StainedSet> set = open_stained_set(job.data, "train", job.scratch_folder(), pool);
  Model model = describe_model(job, recipe, *set, start);
  const std::string taught =
      teacher ? text(teacher->name, ", SHA-256 ", teacher->sha256, ", as ", job.teacher_share, " of each target") : "";
  TrainingRun run(job, recipe,
                  text(model.pixel_size_um, " um, ", rule_name(model.range_rule),
                       job.data.stain_white ? text("; stains white at ", *job.data.stain_white) : "",
                       teacher ? "; taught by " + taught : ""),
                  start, hosts, progress);

  set->load(model.pixel_size_um, model.range_rule, pool, progress);
  Split split = split_set(*set, job.hold_out_every, recipe.crop_px);
  if (counts_epochs) recipe.steps = steps_of_paper(*set, split, recipe);
  TrainingView view(*set, split, job.scratch_folder());
  if (teacher)
    set->stain(split.training, *teacher, nucleus_model, job.engine, view.teaching(job.teacher_share), pool, progress);
  const StainSampler sampler(std::move(split.places),
                             [&](int image, int channel, const Rect& rect) { return view.read(image, channel, rect); });
  model.network = run.train(recipe, std::cref(sampler), text(set->fingerprint.load(), ' ', split.description));
  if (!run.is_leader()) return {};

  ModelCard measured{{"Trained on", split.description}};
  if (teacher) measured.emplace_back("Teacher", taught + '.');
  model = parse_model(serialise_model(std::move(model)), "just trained");  // for its known answer
  const auto measure = [&](const std::vector<Part>& parts, Fitted fitted) {
    Evaluation found = evaluate_model(*set, parts, model, nucleus_model, fitted, job.engine, pool, progress);
    model.cell_thresholds = found.thresholds;
    return found;
  };
  const auto [evaluation, how_fitted] = validate(*set, split, job.fits_on_all, measure);
  measured.emplace_back("Thresholds", how_fitted);
  if (const std::string found = warnings(run, model.cell_thresholds); !found.empty())
    measured.emplace_back("Warning", found);
  for (auto& entry : card_entries(evaluation)) measured.push_back(std::move(entry));
  model.card = job.card("Predicts CD3 and CD8 from a nuclear stain.", recipe, start, measured);
  run.finish(model, evaluation_sections(evaluation));
  return model.card;
}

}  // namespace scanstain
