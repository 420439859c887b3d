#include "tools/inference_benchmark.h"

#include <chrono>

#include "common/thread_pool.h"

namespace scanstain {

double images_per_second(const Backend& backend, const Network& network, const Shape& input, int threads, int repeats,
                         int runs_a_round) {
  const auto plan = backend.plan(network, input);
  const std::vector<float> images = named_noise("hoechst", input.elements());
  ThreadPool pool(backend.is_gpu() ? 2 : 1);
  std::vector<std::unique_ptr<Session>> sessions(pool.workers());
  for (auto& session : sessions) session = plan->open_session(threads);
  std::vector<double> seconds;
  for (int round = -2; round < repeats; ++round) {
    const auto start = std::chrono::steady_clock::now();
    pool.run(runs_a_round, [&](int, int worker) {
      std::copy(images.begin(), images.end(), sessions[worker]->input().begin());
      sessions[worker]->run({});
    });
    if (round >= 0) seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(seconds.begin(), seconds.end());
  return runs_a_round * input.batch / seconds[seconds.size() / 2];
}

}  // namespace scanstain
