#pragma once

#include "common/image.h"
#include "model/run_once.h"

namespace scanstain::testing {

/// Calls `visit(input index, output index, weight index)` for each product in a convolution's definition.
template <class Visit>
void for_each_product(const Node& node, const Shape& in, const Shape& out, const Visit& visit) {
  // A convolution and its transpose link the same pairs of pixels: one in the coarse map, one in the fine.
  const Shape &coarse = node.transposed ? in : out, &fine = node.transposed ? out : in;
  const int kernel = node.kernel;
  for (size_t image = 0; image < static_cast<size_t>(in.batch); ++image)
    for_each_pixel({0, 0, coarse.width, coarse.height}, [&](int x, int y) {
      for_each_pixel({0, 0, kernel, kernel}, [&](int tap_x, int tap_y) {
        const int fine_x = x * node.stride - node.padding() + tap_x, fine_y = y * node.stride - node.padding() + tap_y;
        if (!Rect{0, 0, fine.width, fine.height}.contains(fine_x, fine_y)) return;
        const size_t coarse_start = ((image * coarse.height + y) * coarse.width + x) * coarse.channels;
        const size_t fine_start = ((image * fine.height + fine_y) * fine.width + fine_x) * fine.channels;
        for_each_pixel({0, 0, fine.channels, coarse.channels}, [&](int f, int c) {
          const size_t weight = ((c * fine.channels + f) * kernel + tap_y) * kernel + tap_x;
          if (node.transposed)
            visit(coarse_start + c, fine_start + f, weight);
          else
            visit(fine_start + f, coarse_start + c, weight);
        });
      });
    });
}

/// Adds a convolution of an NHWC tensor to `output`, by its definition. Weights are in PyTorch's layout.
void add_plain_convolution(const Node& node, const Shape& in, const std::vector<double>& input,
                           const std::vector<float>& weights, const Shape& out, std::vector<double>& output);

/// The network by its definition, in double precision and with nothing fused. With `batch_statistics`, batch norm
/// works as in training.
std::vector<double> run_plainly(const Network& network, const Shape& shape, std::span<const float> input,
                                bool batch_statistics = false);

}  // namespace scanstain::testing
