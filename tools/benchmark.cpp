#include "tools/benchmark.h"

#include "common/clock.h"
#include "common/thread_pool.h"
#include "model/train/training_step.h"

namespace scanstain {
namespace {

double median_seconds(int repeats, const std::function<void()>& round) {
  std::vector<double> seconds;
  for (int index = -2; index < repeats; ++index) {
    const Clock::time_point start = Clock::now();
    round();
    if (index >= 0) seconds.push_back(seconds_since(start));
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds[seconds.size() / 2];
}

}  // namespace

double images_per_second(const Backend& backend, const Network& network, const Shape& input, int threads, int repeats,
                         int runs_a_round) {
  const auto plan = backend.plan(network, input);
  const std::vector<float> images = named_noise("hoechst", input.elements());
  ThreadPool pool(backend.is_gpu() ? 2 : 1);
  std::vector<std::unique_ptr<Session>> sessions(pool.workers());
  for (auto& session : sessions) session = plan->open_session(threads);
  const auto round = [&] {
    pool.run(runs_a_round, [&](int, int worker) {
      std::copy(images.begin(), images.end(), sessions[worker]->input().begin());
      sessions[worker]->run({});
    });
  };
  return runs_a_round * input.batch / median_seconds(repeats, round);
}

double trained_images_per_second(TrainingDevice& device, const Recipe& recipe, int repeats, int steps_a_round) {
  TrainingStep step(device, recipe);
  step.write(recipe.initial_weights());
  Batch batch = step.empty_batch();
  batch.inputs = named_noise("hoechst", batch.inputs.size());
  batch.targets = named_noise("stains", batch.targets.size());
  for (float& target : batch.targets) target = (target + 1) / 2;
  const auto round = [&] {
    for (int i = 0; i < steps_a_round; ++i) step.run(batch, {.learning_rate = recipe.learning_rate, .beta = 0.5F});
  };
  return steps_a_round * recipe.batch / median_seconds(repeats, round);
}

}  // namespace scanstain
