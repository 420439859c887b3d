#pragma once

#include <string_view>

#include "model/train/training_step.h"

namespace scanstain {

constexpr int kCheckpointFormatVersion = 1;

/// The sums of the losses over some steps.
struct LossBin {
  float steps = 0;
  Losses sums;
};

/// How far a run has come. Samples and dropout follow from the seed and the step, so they need no state.
struct RunState {
  int step = 0;
  std::vector<LossBin> history;      ///< Equal shares of the whole run, as far as it has come.
  std::array<int, 2> black_steps{};  ///< For how long each stain has been black.
};

/// All that a run needs to go on exactly as if it had not stopped.
struct Checkpoint {
  std::string options, data;  ///< Descriptions that must match those of the run that resumes.
  RunState state;
  std::optional<StepCounters> counters;  ///< Empty before the first step.
  Arrays arrays;
};

/// docs/training.md describes the format.
std::string serialise_checkpoint(Checkpoint checkpoint);
/// Throws with the cause if the bytes are damaged.
Checkpoint parse_checkpoint(std::string_view bytes);

}  // namespace scanstain
