#include "model/train/training_step.h"

#include "common/error.h"
#include "model/architectures.h"

namespace scanstain {
namespace {

using Weights = Backpropagation::Weights;

PassSettings generator_settings(const Recipe& recipe, const Schedule* schedule) {
  return {.norm_momentum = &schedule->norm_momentum,
          .dropped = recipe.dropout ? dropout_tensors(recipe.generator) : std::vector<int>{},
          .dropout_seed = &schedule->dropout_seed,
          .composited = recipe.compositing ? second_encoder_tensor(recipe.generator).value_or(0) : 0,
          .beta = &schedule->beta};
}

}  // namespace

Shape share_of_batch(const Recipe& recipe, int ranks) {
  const int multiple = ranks > 1 && recipe.agreement > 0 ? 2 * ranks : ranks;
  if (recipe.batch % multiple != 0) throw Error("with ", ranks, " ranks, --batch must be a multiple of ", multiple);
  return {recipe.batch / ranks, recipe.crop_px, recipe.crop_px, recipe.generator.input_channels};
}

TrainingStep::TrainingStep(TrainingDevice& device, const Recipe& recipe)
    : counters{.loss_scale = device.precision() == Precision::kFloat16 ? 8192.F : 1.F},
      device_(device),
      recipe_(recipe),
      input_shape_(share_of_batch(recipe, device.team().size())),
      output_shape_(recipe.generator.output_shape(input_shape_)),
      state_(device, 1),
      inputs_(device, input_shape_.elements()),
      targets_(device, output_shape_.elements()),
      outputs_(device, targets_.size()),
      output_gradients_(device, targets_.size()),
      shifts_(device, recipe.agreement > 0 ? input_shape_.batch / 2 : 0),
      generator_weights_(device, required_arrays(recipe.generator), recipe.optimiser),
      discriminator_weights_(device, recipe.discriminator_arrays(), recipe.discriminator_optimiser),
      generator_(device, recipe.generator, generator_weights_, input_shape_,
                 generator_settings(recipe, &state_.data()->schedule)) {
  for (const Discriminator& discriminator : recipe.discriminators) {
    Shape shown = input_shape_;
    shown.channels = discriminator.graph.input_channels;
    const size_t logits = discriminator.graph.output_shape(shown).elements();
    const PassSettings settings{.norm_momentum = &state_.data()->schedule.norm_momentum, .with_input_gradient = true};
    judges_.push_back({discriminator,
                       {device, discriminator.graph, discriminator_weights_, shown, settings},
                       {device, shown.elements()},
                       {device, logits},
                       {device, logits}});
  }
  program_ = device.record([this] { operations(); });
}

Batch TrainingStep::empty_batch() const {
  return {std::vector<float>(inputs_.size()), std::vector<float>(targets_.size()),
          std::vector<formulas::TwinShift>(shifts_.size())};
}

Coding TrainingStep::output_coding() const { return scanstain::output_coding(recipe_.generator, 0); }

void TrainingStep::write(const Arrays& arrays) const {
  generator_weights_.write(arrays);
  discriminator_weights_.write(arrays);
}

Arrays TrainingStep::read(bool with_moments) const {
  Arrays arrays = generator_weights_.read(with_moments);
  arrays.merge(discriminator_weights_.read(with_moments));
  return arrays;
}

Arrays TrainingStep::read_gradients() const {
  Arrays arrays = generator_weights_.read_gradients();
  arrays.merge(discriminator_weights_.read_gradients());
  return arrays;
}

void TrainingStep::add_reconstruction_loss() {
  State* state = state_.data();
  float *outputs = outputs_.data(), *targets = targets_.data(), *gradients = output_gradients_.data();
  float *scale = &state->loss_scale, *loss = &state->losses.reconstruction;
  const int count = static_cast<int>(outputs_.size()), channels = output_shape_.channels;
  const float share = 1 / (static_cast<float>(count) * static_cast<float>(device_.team().size()));
  const float weight = recipe_.loss_weight * share;
  if (recipe_.loss == Loss::kIntensity || recipe_.loss == Loss::kMask)
    device_.run(formulas::IntensityLoss{outputs, targets, scale, gradients, weight}, count, loss);
  else if (recipe_.loss == Loss::kAbsolute)
    device_.run(formulas::AbsoluteLoss{outputs, targets, scale, gradients, weight}, count, loss);
  else
    device_.run(
        formulas::NucleusLoss{outputs, targets, scale, gradients, weight * static_cast<float>(channels), channels},
        count / channels, loss);
  device_.run(formulas::Disagreement{outputs, scale, shifts_.data(), gradients, recipe_.agreement * share,
                                     recipe_.crop_px, channels},
              static_cast<int>(shifts_.size()) * recipe_.crop_px, loss);
}

void TrainingStep::judge(Judge& by, bool real_stains, float verdict, float weight, float* loss) {
  const float* stains = (real_stains ? targets_ : outputs_).data() + by.discriminator.first_stain;
  device_.run(formulas::ShowStains{inputs_.data(), stains, by.shown.data(),
                                   real_stains ? Coding::kIntensity : output_coding(), by.discriminator.stains()},
              static_cast<int>(input_shape_.pixels()));
  by.passes.forward(by.shown.data(), by.logits.data());
  const int count = static_cast<int>(by.logits.size());
  device_.run(formulas::VerdictLoss{by.logits.data(), &state_.data()->loss_scale, by.logit_gradients.data(), verdict,
                                    weight / static_cast<float>(count * device_.team().size())},
              count, loss);
}

void TrainingStep::operations() {
  State* state = state_.data();
  generator_.load_weights();
  generator_.forward(inputs_.data(), outputs_.data(), {targets_.data(), output_shape_.channels});
  for (Judge& by : judges_) {
    by.passes.load_weights();
    for (const bool real : {false, true}) {
      judge(by, real, real ? 1 : 0, 0.5F, &state->losses.discriminator);
      by.passes.backward(by.logit_gradients.data(), real ? Weights::kAdded : Weights::kSet);
    }
  }
  discriminator_weights_.update(&state->discriminators);

  add_reconstruction_loss();
  for (Judge& by : judges_) {
    by.passes.load_weights();
    judge(by, false, 1, recipe_.adversarial_weight, &state->losses.adversarial);
    by.passes.backward(by.logit_gradients.data(), Weights::kIgnored, by.shown.data());
    const int first = by.discriminator.first_stain;
    device_.run(formulas::ShownGradient{by.shown.data(), outputs_.data() + first, output_gradients_.data() + first,
                                        output_coding(), by.discriminator.stains()},
                static_cast<int>(input_shape_.pixels()));
  }
  generator_.backward(output_gradients_.data(), Weights::kSet);
  generator_weights_.update(&state->generator);
  device_.team().sum(&state->losses.discriminator, sizeof(Losses) / sizeof(float));
}

Losses TrainingStep::run(const Batch& batch, const Schedule& schedule) {
  constexpr int kCleanStepsToDouble = 1000;
  constexpr float kLargestScale = 1 << 24;
  inputs_.write(batch.inputs);
  targets_.write(batch.targets);
  shifts_.write(batch.shifts);
  const float scale = counters.loss_scale, rate = schedule.learning_rate;
  State state{
      schedule, scale, generator_weights_.next_state(rate, scale, counters.generator_updates),
      discriminator_weights_.next_state(rate * recipe_.discriminator_rate, scale, counters.discriminator_updates)};
  state_.write({&state, 1});
  program_();
  state = state_.read().front();

  counters.generator_updates += state.generator.applies() ? 1 : 0;
  counters.discriminator_updates += state.discriminators.applies() ? 1 : 0;
  if (!state.generator.applies() || !state.discriminators.applies()) {
    if (scale <= 1) state.losses.reconstruction = NAN;  // then it is not the scale that overflows
    counters.loss_scale = std::max(1.F, scale / 2);
    counters.clean_steps = 0;
  } else if (device_.precision() == Precision::kFloat16 && ++counters.clean_steps == kCleanStepsToDouble) {
    counters.loss_scale = std::min(kLargestScale, 2 * scale);
    counters.clean_steps = 0;
  }
  return state.losses;
}

}  // namespace scanstain
