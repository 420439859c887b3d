#pragma once

#include <deque>

#include "model/train/backpropagation.h"
#include "model/train/recipe.h"

namespace scanstain {

/// One rank's share of a batch: inputs on [-1, 1], and targets on [0, 1] unless they are nucleus maps.
struct Batch {
  std::vector<float> inputs, targets;
  std::vector<formulas::TwinShift> shifts;  ///< For the pairs of twins, which come first.
};

/// Means over the whole batch, with their weights. `reconstruction` includes the twins' disagreement.
struct Losses {
  float discriminator = 0, adversarial = 0, reconstruction = 0;
};

/// What a step hands to the next, besides the arrays.
struct StepCounters {
  int generator_updates = 0, discriminator_updates = 0;
  /// In FP16, gradients are scaled up. An update that overflows is left out and halves the scale, and a thousand
  /// steps without one double it.
  float loss_scale = 1;
  int clean_steps = 0;
};

/// Throws if the ranks cannot share the recipe's batch evenly.
Shape share_of_batch(const Recipe& recipe, int ranks);

/// A recipe's networks on a device. A step runs the generator once, updates the discriminators on real and generated
/// stains, and then updates the generator against the updated discriminators. The device must outlive it.
class TrainingStep {
 public:
  TrainingStep(TrainingDevice& device, const Recipe& recipe);
  TrainingStep(const TrainingStep&) = delete;
  TrainingStep& operator=(const TrainingStep&) = delete;

  /// With the sizes that `run` takes.
  Batch empty_batch() const;
  const Shape& input_shape() const { return input_shape_; }
  const Shape& output_shape() const { return output_shape_; }
  /// The losses are not finite if the run has diverged.
  Losses run(const Batch& batch, const Schedule& schedule);

  /// As in `Parameters`, for the generator and the discriminators together.
  void write(const Arrays& arrays) const;
  Arrays read(bool with_moments) const;
  /// These describe the last step. The discriminators' gradients are those of their own update.
  Arrays read_gradients() const;
  std::vector<float> read_outputs() const { return outputs_.read(); }
  Coding output_coding() const;

  StepCounters counters;

 private:
  /// What the host and the device exchange at each step.
  struct State {
    Schedule schedule;
    float loss_scale;
    formulas::UpdateState generator, discriminators;
    Losses losses;
  };
  struct Judge {
    Discriminator discriminator;
    Backpropagation passes;
    DeviceArray<float> shown, logits, logit_gradients;
  };

  void add_reconstruction_loss();
  void judge(Judge& by, bool real_stains, float verdict, float weight, float* loss);
  void operations();

  TrainingDevice& device_;
  const Recipe recipe_;
  const Shape input_shape_, output_shape_;
  DeviceArray<State> state_;
  DeviceArray<float> inputs_, targets_, outputs_, output_gradients_;
  DeviceArray<formulas::TwinShift> shifts_;
  Parameters generator_weights_, discriminator_weights_;
  Backpropagation generator_;
  std::deque<Judge> judges_;
  std::function<void()> program_;
};

}  // namespace scanstain
