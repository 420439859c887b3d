#pragma once

#include <array>

#include "cuda/kernels/convolution.h"
#include "cuda/kernels/patch_convolution.h"
#include "cuda/kernels/pointwise.h"
#include "cuda/kernels/thin_ends.h"
#include "cuda/kernels/training.h"
#include "cuda/kernels/weight_gradient.h"

namespace scanstain::gpu {

template <class Entry, class... Kernels, class... Formulas>
std::array<Entry, kKernelCount> entries(const std::variant<Formulas...>*) {
  static_assert(sizeof...(Kernels) == static_cast<size_t>(KernelId::kFirstFormula));
  return {Entry::template of<Kernels>()..., Entry::template of<FormulaKernel<Formulas>>()...};
}

/// `Entry::of<Kernel>()` for every kernel, in the order of KernelId. A GPU and the emulator launch from such a table.
template <class Entry>
std::array<Entry, kKernelCount> kernel_table() {
  return entries<Entry, ConvolutionKernel<128>, ConvolutionKernel<64>, ConvolutionKernel<32>, PatchKernel<2, 64>,
                 PatchKernel<2, 32>, PatchKernel<3, 64>, PatchKernel<3, 32>, SumSplitsKernel, ThinInputKernel,
                 ThinOutputKernel, InstanceNormKernel, ImportKernel, ExportKernel, JoinKernel,
                 WeightGradientKernel<128>, WeightGradientKernel<64>, WeightGradientKernel<32>, PackWeightsKernel,
                 UnpackGradientKernel, TensorMapKernel, SliceSumsKernel, TotalKernel, RowProductsKernel>(
      static_cast<const formulas::Formula*>(nullptr));
}

}  // namespace scanstain::gpu
