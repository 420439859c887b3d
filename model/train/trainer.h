#pragma once

#include <future>

#include "common/thread_pool.h"
#include "model/train/checkpoint.h"
#include "model/train/sampler.h"

namespace scanstain {

/// Takes a recipe through its steps on drawn samples. The result depends on the seed, the device and the number of
/// ranks, and not on the thread count or on where a run was resumed.
class Trainer {
 public:
  struct Settings {
    int threads = 1;
    int patience_steps = 500;  ///< For how long a stain may be black.
  };

  /// `hosts` joins the same ranks as the device's team, for values in the host's memory. Both must outlive this.
  Trainer(TrainingDevice& device, Team& hosts, const Recipe& recipe, Sampler sampler, const Settings& settings,
          const Checkpoint& start);

  const RunState& state() const { return state_; }
  /// Throws if a loss is not finite, or if a stain has been black for too long.
  void advance();

  /// Without its descriptions.
  Checkpoint checkpoint() const { return {{}, {}, state_, step_.counters, step_.read(true)}; }
  Network generator() const;

  /// The last step's samples on this rank, and the intensities that the generator gave for them.
  const Batch& batch() const { return batch_; }
  std::vector<float> generated() const;
  /// Of the time in `advance`, the share spent waiting for samples.
  double loading_share() const { return loading_s_ / total_s_; }

 private:
  Batch draw(int step);
  void watch_for_black();

  TrainingDevice& device_;
  Team& hosts_;
  const Recipe recipe_;
  const Sampler sampler_;
  const int patience_steps_;
  ThreadPool pool_;
  TrainingStep step_;
  RunState state_;
  Batch batch_;
  double loading_s_ = 0, total_s_ = 0;
  std::future<Batch> next_;  // last, so that it is waited for before the rest goes
};

}  // namespace scanstain
