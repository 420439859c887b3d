#pragma once

#include <array>

#include "cuda/kernels/convolution.h"
#include "cuda/kernels/instance_norm.h"
#include "cuda/kernels/pointwise.h"
#include "cuda/kernels/thin_ends.h"

namespace scanstain::gpu {

/// `Entry::of<Kernel>()` for every kernel, in the order of KernelId. A GPU and the emulator launch from such a table.
template <class Entry>
std::array<Entry, static_cast<size_t>(KernelId::kCount)> kernel_table() {
  return {Entry::template of<ConvolutionKernel<128>>(), Entry::template of<ConvolutionKernel<64>>(),
          Entry::template of<ConvolutionKernel<32>>(),  Entry::template of<SumSplitsKernel>(),
          Entry::template of<ThinInputKernel>(),        Entry::template of<ThinOutputKernel>(),
          Entry::template of<InstanceNormKernel>(),     Entry::template of<ImportKernel>(),
          Entry::template of<ExportKernel>(),           Entry::template of<JoinKernel>()};
}

}  // namespace scanstain::gpu
