#include "model/train/trainer.h"

#include "common/clock.h"
#include "common/error.h"
#include "model/train/twins.h"

namespace scanstain {
namespace {

constexpr int kWatchedEverySteps = 10;
constexpr int64_t kHistoryBins = 200;

}  // namespace

Trainer::Trainer(TrainingDevice& device, Team& hosts, const Recipe& recipe, Sampler sampler, const Settings& settings,
                 const Checkpoint& start)
    : device_(device),
      hosts_(hosts),
      recipe_(recipe),
      sampler_(std::move(sampler)),
      patience_steps_(settings.patience_steps),
      pool_(settings.threads),
      step_(device, recipe),
      state_(start.state) {
  step_.write(start.arrays);
  if (!start.counters) return;
  // A run may move between a GPU and a CPU, and only the first scales its losses.
  const float own_scale = step_.counters.loss_scale;
  step_.counters = *start.counters;
  if (own_scale == 1 || step_.counters.loss_scale == 1) step_.counters.loss_scale = own_scale;
}

Batch Trainer::draw(int step) {
  Batch batch = step_.empty_batch();
  const int images = step_.input_shape().batch, pairs = static_cast<int>(batch.shifts.size());
  const auto part = [&](std::vector<float>& whole, size_t image, size_t count) {
    return std::span(whole).subspan(image * whole.size() / images, count * whole.size() / images);
  };
  pool_.run(images - pairs, [&](int task, int) {
    const int image = task + std::min(task, pairs);
    Random random(recipe_.seed, step * recipe_.batch + hosts_.rank() * images + image);
    if (task < pairs)
      batch.shifts[task] =
          draw_twins(sampler_, random, recipe_.crop_px, part(batch.inputs, image, 2), part(batch.targets, image, 2));
    else
      sampler_(random, recipe_.crop_px, part(batch.inputs, image, 1), part(batch.targets, image, 1));
  });
  return batch;
}

void Trainer::advance() {
  const Clock::time_point began = Clock::now();
  batch_ = next_.valid() ? next_.get() : draw(state_.step);
  loading_s_ += seconds_since(began);
  if (device_.is_gpu()) next_ = std::async(std::launch::async, &Trainer::draw, this, state_.step + 1);
  const Losses losses = step_.run(batch_, recipe_.schedule(state_.step));
  if (!std::isfinite(losses.discriminator + losses.adversarial + losses.reconstruction))
    throw Error("training diverged at step ", state_.step + 1,
                ": a loss or a gradient is NaN or infinite; lower --learning-rate");

  state_.history.resize(state_.step * std::min<int64_t>(kHistoryBins, recipe_.steps) / recipe_.steps + 1);
  LossBin& bin = state_.history.back();
  bin = {bin.steps + 1,
         {bin.sums.discriminator + losses.discriminator, bin.sums.adversarial + losses.adversarial,
          bin.sums.reconstruction + losses.reconstruction}};
  if (++state_.step % kWatchedEverySteps == 0 && recipe_.gives_stains()) watch_for_black();
  total_s_ += seconds_since(began);
}

std::vector<float> Trainer::generated() const {
  std::vector<float> values = step_.read_outputs();
  const Coding coding = step_.output_coding();
  for (float& value : values) value = intensity(value, coding);
  return values;
}

/// A stain is black when its mean is under 1% of white even where the real one is bright.
void Trainer::watch_for_black() {
  constexpr float kBright = 0.25F, kBlack = 0.01F;
  const std::vector<float> levels = generated();
  std::array<float, 4> sums{};  // for each stain, the bright pixels and what was generated on them
  for (size_t i = 0; i < levels.size(); ++i) {
    if (batch_.targets[i] < kBright) continue;
    sums[i % 2] += 1;
    sums[2 + i % 2] += levels[i];
  }
  hosts_.sum(sums.data(), sums.size());
  for (size_t stain = 0; stain < 2; ++stain) {
    int& black_steps = state_.black_steps[stain];
    if (sums[stain] > 0) black_steps = sums[2 + stain] < kBlack * sums[stain] ? black_steps + kWatchedEverySteps : 0;
    if (black_steps >= patience_steps_)
      throw Error("training stopped at step ", state_.step, ": the virtual ", stain == 0 ? "CD3" : "CD8",
                  " has collapsed to black, and stayed so for ", black_steps, " steps; ",
                  recipe_.loss == Loss::kAbsolute
                      ? "the paper's L1 loss does this to a sparse stain, so use --recipe compact"
                      : "check the channels, lower --learning-rate",
                  " or raise --patience");
  }
}

Network Trainer::generator() const {
  Network network{recipe_.generator, required_arrays(recipe_.generator)};
  Arrays weights = step_.read(false);
  for (auto& [name, array] : network.weights) array = std::move(weights.at(name));
  return network;
}

}  // namespace scanstain
