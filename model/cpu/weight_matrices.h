#pragma once

#include <memory>

#include "common/aligned_buffer.h"
#include "common/thread_pool.h"
#include "model/cpu/transforms.h"

namespace scanstain::cpu {

/// Who multiplies the matrices, and in what type. Tensors between layers are float32 in every case.
enum class Multiplier {
  kHighway,
  kHighwayBfloat16,  ///< Its weights are quick to lay out, so training uses it.
  kOneDnnFloat32,
  kOneDnnBfloat16,
  /// Rounds as kOneDnnBfloat16 does but multiplies in float32, so that its accuracy can be checked on any processor.
  kOneDnnRoundedFloat32,
};

constexpr bool rounds_to_bfloat16(Multiplier multiplier) {
  return multiplier != Multiplier::kHighway && multiplier != Multiplier::kOneDnnFloat32;
}

/// Whether the processor has instructions that make bfloat16 faster than float32.
bool has_fast_bfloat16();

/// A worker's memory for one task.
struct Scratch {
  AlignedBuffer<float> inputs, products;
  AlignedBuffer<std::byte> library;
};

/// A layer's transformed weights, in blocks of columns, laid out for one multiplier.
class WeightMatrices {
 public:
  virtual ~WeightMatrices() = default;
  virtual int block_columns() const = 0;
  virtual int task_rows() const = 0;
  virtual size_t library_bytes() const { return 0; }
  virtual void set(const float* weights, const float* scales, ThreadPool& pool) = 0;
  /// Called once on gathered inputs, before they are multiplied by any block.
  virtual void prepare(int /*rows*/, const Matrices& /*inputs*/) const {}
  /// Multiplies at every point. Both sets of matrices have room for `task_rows`.
  virtual void multiply(int block, int rows, const Matrices& inputs, const Matrices& products,
                        std::byte* library_memory) const = 0;
};

std::unique_ptr<WeightMatrices> make_highway_matrices(const Lowering& lowering, Multiplier multiplier);
std::unique_ptr<WeightMatrices> make_onednn_matrices(const Lowering& lowering, Multiplier multiplier);

}  // namespace scanstain::cpu
