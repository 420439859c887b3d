#include "model/cpu/lowering.h"

#include <numeric>

namespace scanstain::cpu {

Lowering::Lowering(const Node& convolution, std::vector<int> channels, int batch, int height, int width)
    : node(convolution),
      source_channels(std::move(channels)),
      in{batch, height, width, std::accumulate(source_channels.begin(), source_channels.end(), 0)},
      out{batch, node.output_side(height), node.output_side(width), node.channels},
      in_fold(node.transposed ? 1 : node.stride),
      out_fold(node.transposed ? node.stride : 1),
      taps(node.kernel / node.stride),
      in_offset(node.transposed && node.stride == 1 ? node.padding() + 1 - node.kernel : -node.padding()),
      out_offset(1 - out_fold) {
  leave_borders(0, 0);
}

void Lowering::leave_borders(int in_px, int out_px) {
  in_border = in_px;
  out_border = out_px;
  origin = (out_px - out_offset) / out_fold;
  side_y = (out.height - 1 - out_px - out_offset) / out_fold + 1 - origin;
  side_x = (out.width - 1 - out_px - out_offset) / out_fold + 1 - origin;
}

int Lowering::kernel_offset(int phase, int tap) const {
  if (node.transposed) tap = taps * taps - 1 - tap;
  return node.stride * (tap / taps * node.kernel + tap % taps) + phase / 2 * node.kernel + phase % 2;
}

}  // namespace scanstain::cpu
