#pragma once

#include <array>
#include <vector>

#include "model/graph.h"

namespace scanstain::cpu {

/// A convolution restated with stride 1, so that one set of routines serves all of them. Stride 2 becomes
/// space-to-depth and then a 2 x 2 convolution; its transpose becomes a 2 x 2 convolution and then depth-to-space.
/// The stride-1 result is cut into square tiles, and each tile is one row of `points` matrix products.
struct Lowering {
  Node node;
  std::vector<int> source_channels;
  Shape in, out;          ///< `in` counts the channels of all sources.
  int in_fold, out_fold;  ///< 2 for space-to-depth or depth-to-space, else 1.
  int taps;               ///< Side of the stride-1 kernel.
  int in_offset, out_offset;
  int in_border = 0, out_border = 0;
  int origin, side_y, side_x;  ///< The part of the stride-1 result that is computed.
  int tile = 1;                ///< 1 is direct convolution; more is Winograd's F(tile x tile, taps x taps).

  Lowering(const Node& node, std::vector<int> source_channels, int batch, int height, int width);

  /// Leaves a border of the output unwritten, and reads a border of the input, which may be unwritten, as zeros.
  void leave_borders(int in_px, int out_px);

  int tile_inputs() const { return tile + taps - 1; }
  int points() const { return tile == 1 ? 1 : tile_inputs() * tile_inputs(); }
  int folded_channels() const { return in_fold * in_fold * in.channels; }
  int depth() const { return folded_channels() * (tile == 1 ? taps * taps : 1); }
  int columns() const { return out_fold * out_fold * out.channels; }
  int tiles_y() const { return (side_y + tile - 1) / tile; }
  int tiles_x() const { return (side_x + tile - 1) / tile; }
  int rows() const { return in.batch * tiles_y() * tiles_x(); }

  /// The sides of the matrices, in whole sets of the input's or the output's channels.
  int depth_segments() const { return depth() / in.channels; }
  int column_segments() const { return out_fold * out_fold; }

  /// Where the kernel between two channels starts in the node's own array.
  size_t filter_offset(size_t in_channel, size_t out_channel) const {
    return (node.transposed ? in_channel * out.channels + out_channel : out_channel * in.channels + in_channel) *
           node.kernel * node.kernel;
  }
  /// The place in that kernel of one phase's tap.
  int kernel_offset(int phase, int tap) const;
};

using Sources = std::array<const float*, kMaxSources>;

}  // namespace scanstain::cpu
