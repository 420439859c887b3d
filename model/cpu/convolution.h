#pragma once

#include <span>

#include "common/thread_pool.h"
#include "model/cpu/weight_matrices.h"

namespace scanstain::cpu {

/// Threads, and the scratch memory of each.
struct Workers {
  ThreadPool pool;
  std::vector<Scratch> scratch;
  AlignedBuffer<float> shared;

  explicit Workers(int threads, std::chrono::microseconds spin = {}) : pool(threads, spin), scratch(threads) {}
};

/// Strides are padded by a cache line so that rows and points do not all fall in the same cache sets. The padding
/// also gives a vector that starts in the last column somewhere to end.
Matrices lay_out(float* data, int rows, int row_floats);
int padded_row(int floats);

Lowering lower(const Graph& graph, const Node& node, const std::vector<Shape>& shapes);

/// One node's activation and convolution. The method depends on the layer alone, never on the batch or the threads.
class Convolution {
 public:
  /// Layers too small to gain from `multiplier` use Highway's float32.
  Convolution(Lowering lowering, Multiplier multiplier);

  const Lowering& lowering() const { return lowering_; }
  Multiplier multiplier() const { return multiplier_; }

  /// `scales` and `shifts` have a value for each output channel, or are empty.
  void set_weights(std::span<const float> weights, std::span<const float> scales, std::span<const float> shifts,
                   ThreadPool& pool);
  /// Grows the workers' scratch to what `run` needs.
  void reserve(Workers& workers) const;
  void run(const Sources& sources, float* output, Workers& workers) const;

 private:
  Lowering lowering_;
  Multiplier multiplier_;
  std::unique_ptr<WeightMatrices> matrices_;
  std::vector<float> shifts_;
};

}  // namespace scanstain::cpu
