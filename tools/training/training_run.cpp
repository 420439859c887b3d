#include "tools/training/training_run.h"

#include "common/clock.h"
#include "common/error.h"
#include "cuda/gpu_backends.h"
#include "io/html_page.h"
#include "model/cpu/cpu_backend.h"
#include "model/cpu/cpu_training.h"
#include "model/model_file.h"
#include "tools/training/evaluation_report.h"

namespace scanstain {
namespace {

constexpr int kPageEveryS = 20;
constexpr uint64_t kMaxCheckpointGib = 16;

std::vector<StainSample> batch_samples(const Trainer& trainer, const Recipe& recipe) {
  constexpr size_t kShown = 3;
  if (!recipe.gives_stains()) return {};
  const Batch& batch = trainer.batch();
  const std::vector<float> generated = trainer.generated();
  const ImageF blank({0, 0, recipe.crop_px, recipe.crop_px});
  const size_t pixels = blank.pixels.size(), step = pixels * (batch.shifts.empty() ? 1 : 2);  // one of each twin
  std::vector<StainSample> samples;
  for (size_t first = 0; first < batch.inputs.size() && samples.size() < kShown; first += step) {
    StainSample& sample = samples.emplace_back(StainSample{"", blank, {blank, blank}, {blank, blank}});
    for (size_t i = 0; i < pixels; ++i) {
      sample.nuclear.pixels[i] = (batch.inputs[first + i] + 1) / 2;
      for (const Stain stain : kStains) {
        sample.real.at(stain).pixels[i] = batch.targets[2 * (first + i) + stain];
        sample.generated.at(stain).pixels[i] = generated[2 * (first + i) + stain];
      }
    }
  }
  return samples;
}

}  // namespace

std::unique_ptr<TrainingDevice> open_training_device(const EngineOptions& options, Team& hosts) {
  if (options.backend == "cudnn") throw Error("the cudnn back end does not train; use --backend cuda");
  const std::unique_ptr<Backend> best = std::move(candidate_backends(options).front());
  return best->is_gpu() ? make_cuda_training_device(hosts)
                        : make_cpu_training_device(best->precision(), options.threads, hosts);
}

TrainingRun::TrainingRun(const TrainingJob& job, const Recipe& recipe, const std::string& settings,
                         const std::optional<Model>& start, Team& hosts, Progress& progress)
    : job_(job),
      start_(start),
      options_(text(recipe.description(), "; ", settings, start ? "; from " + start->sha256 : "")),
      hosts_(hosts),
      progress_(progress),
      files_(job.scratch_folder(), job.data.paths()),
      device_(open_training_device(job.engine, hosts)) {
  share_of_batch(recipe, hosts.size());
  if (has_slide_name(job.output))
    throw Error("-o ", job.output.string(), " is named like a slide; name a model file, such as my.model");
  if (is_leader()) model_file_ = &files_.create(job.output.filename());
  const Path path = job.checkpoint_path();
  if (job.restart || !std::filesystem::exists(path)) return;
  try {
    resumed_ = parse_checkpoint(read_small_file(path, kMaxCheckpointGib << 30));
    if (resumed_->options != options_) throw Error("it is from a run with other options (", resumed_->options, ")");
  } catch (const Error& error) {
    throw Error("cannot resume from ", path.string(), ": ", error.what(),
                ". To start afresh, add --restart or choose another -o");
  }
}

void TrainingRun::write_file(const Path& path, std::string_view bytes) const {
  OutputFiles files(files_.folder(), job_.data.paths());
  files.create(path.filename()).append(bytes);
  files.commit();
}

void TrainingRun::write_page(const std::string& status, const std::string& sections, bool is_running) const {
  if (is_leader())
    write_file(job_.page_path(), html::start("Training " + job_.output.filename().string(), "Recipe: " + options_ + '.',
                                             is_running ? kPageEveryS : 0) +
                                     html::notice(status) + curves_ + sections + "</html>\n");
}

void TrainingRun::update_curves(const Trainer& trainer, const Recipe& recipe) {
  const auto chart = [&](const char* caption, float Losses::* loss) {
    std::vector<std::pair<double, double>> points;
    double step = 0;
    for (const LossBin& bin : trainer.state().history)
      points.emplace_back(step += bin.steps, bin.sums.*loss / bin.steps);
    return html::chart(caption, points, recipe.steps);
  };
  curves_ = R"(<h2>Losses</h2><div class="row">)" + chart("Generator against the real images", &Losses::reconstruction);
  if (!recipe.discriminators.empty())
    curves_ +=
        chart("Generator against the PatchGAN", &Losses::adversarial) + chart("PatchGAN", &Losses::discriminator);
  curves_ += "</div>\n";
}

Checkpoint TrainingRun::starting_point(const Recipe& recipe, const std::string& data) {
  if (resumed_ && resumed_->data != data)
    throw Error("cannot resume from ", job_.checkpoint_path().string(),
                ": it is from other images. To start afresh, add --restart or choose another -o");
  Checkpoint point = resumed_ ? std::move(*resumed_) : Checkpoint{.arrays = recipe.initial_weights()};
  if (!resumed_ && start_)
    for (const auto& [name, array] : start_->network.weights) point.arrays[name] = array;
  std::vector<uint32_t> views(hosts_.size(), fnv1a(text(point.state.step, options_, data)));
  hosts_.gather(views.data(), sizeof(uint32_t));
  if (std::count(views.begin(), views.end(), views.front()) != hosts_.size())
    throw Error(
        "the ranks see different images, options or checkpoints; they need the same command and a shared folder");
  if (resumed_) progress_.note(text("Resuming after step ", point.state.step, " of ", recipe.steps, '.'));
  return point;
}

void TrainingRun::take_steps(Trainer& trainer, const Recipe& recipe, const std::string& data) {
  const RunState& state = trainer.state();
  const int first_step = state.step;
  const Clock::time_point began = Clock::now();
  Clock::time_point saved = began, shown = began;
  progress_.begin("training", recipe.steps - first_step);
  while (state.step < recipe.steps) {
    trainer.advance();
    std::exception_ptr cancellation;
    try {
      progress_.advance(1);
    } catch (const Error&) {
      cancellation = std::current_exception();
    }
    float cancelled = cancellation ? 1 : 0;
    hosts_.sum(&cancelled, 1);
    const bool is_last = cancelled > 0 || state.step == recipe.steps;
    if (is_leader() && (is_last || seconds_since(saved) >= job_.checkpoint_every_s)) {
      Checkpoint checkpoint = trainer.checkpoint();
      checkpoint.options = options_;
      checkpoint.data = data;
      write_file(job_.checkpoint_path(), serialise_checkpoint(std::move(checkpoint)));
      saved = Clock::now();
    }
    if (cancelled > 0) {
      // mpirun ends the others once a rank has gone, so none goes before the checkpoint is safe.
      hosts_.sum(&cancelled, 1);
      progress_.note(text("Step ", state.step, " is saved in ", job_.checkpoint_path().string(), '.'));
      std::rethrow_exception(cancellation ? cancellation
                                          : std::make_exception_ptr(Error("another rank was interrupted")));
    }
    if (is_last || state.step == first_step + 1 || seconds_since(shown) >= kPageEveryS) {
      update_curves(trainer, recipe);
      const double left_s = seconds_since(began) / (state.step - first_step) * (recipe.steps - state.step);
      write_page(text("Step ", grouped(state.step), " of ", grouped(recipe.steps), ", with about ",
                      grouped(std::ceil(left_s / 60)), " min left."),
                 samples_section("From the latest batch", batch_samples(trainer, recipe)), true);
      shown = Clock::now();
    }
  }
  if (state.step > first_step)
    progress_.note(text("Trained on ", device_->name(), " in ", precision_name(device_->precision()), " at ",
                        fixed((state.step - first_step) / seconds_since(began) * recipe.batch, 1),
                        " crops a second; loading took ", fixed(100 * trainer.loading_share(), 1), "% of a step."));
}

Network TrainingRun::train(const Recipe& recipe, const Sampler& sampler, const std::string& data) {
  if (recipe.steps == 0) return start_.value().network;
  constexpr int kShortestPatience = 50, kLongestPatience = 500;
  const int patience = job_.patience_steps.value_or(std::clamp(recipe.steps / 2, kShortestPatience, kLongestPatience));
  Trainer trainer(*device_, hosts_, recipe, sampler, {job_.engine.threads, patience}, starting_point(recipe, data));
  try {
    take_steps(trainer, recipe, data);
  } catch (const Error& error) {
    update_curves(trainer, recipe);
    const bool has_batch = !trainer.batch().inputs.empty();
    write_page(text("Stopped after step ", grouped(trainer.state().step), ": ", error.what(), '.'),
               has_batch ? samples_section("From the last batch", batch_samples(trainer, recipe)) : "", false);
    throw;
  }
  update_curves(trainer, recipe);
  black_steps_ = trainer.state().black_steps;
  return trainer.generator();
}

void TrainingRun::finish(const Model& model, const std::string& sections) {
  model_file_->append(serialise_model(model));
  files_.commit();
  write_page(text("Finished. The model is ", job_.output.filename().string(), '.'),
             sections + html::table("The model's card", model.card), false);
  std::filesystem::remove(job_.checkpoint_path());
}

}  // namespace scanstain
