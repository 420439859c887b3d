#pragma once

#include "common/thread_pool.h"
#include "model/train/formulas/formula.h"
#include "model/train/formulas/tensor_map.h"

// Training's formulas as vectorised loops.
namespace scanstain::cpu {

/// Returns the formula's sum, in an order that the thread count does not change.
double run_formula(const formulas::Formula& formula, int count, ThreadPool& pool);

/// Some neighbouring pixels of one image in a map's three tensors.
struct MappedPixels {
  const float* a;
  int a_channels;
  const float* b;
  float* result;
  int pixels, channels, image;
  uint32_t first_index;
};
void map_pixels(const formulas::TensorMap& map, const MappedPixels& pixels);

}  // namespace scanstain::cpu
