#include "cuda/layer.h"

#include "cuda/half.h"

namespace scanstain::gpu {

FoldedNode::FoldedNode(const Network& network, size_t index, const std::vector<Shape>& shapes)
    : node(network.graph.nodes[index]),
      in(shapes[node.sources.front()]),
      out(shapes[index + 1]),
      weights_(network.values(node, "conv.weight")),
      affine_(fold_batch_norm(network, node)) {
  for (const int source : node.sources)
    for (int channel = 0; channel < chunks_for(shapes[source].channels) * kChunkHalves; ++channel)
      channel_of_padded_.push_back(channel < shapes[source].channels ? in_channels_++ : -1);
}

Half FoldedNode::weight(int out_channel, int padded_in_channel, int kernel_y, int kernel_x) const {
  if (out_channel >= out.channels || padded_in_channel >= std::ssize(channel_of_padded_)) return 0;
  const int in_channel = channel_of_padded_[padded_in_channel];
  if (in_channel < 0) return 0;
  const size_t filter =
      node.transposed ? in_channel * out.channels + out_channel : out_channel * in_channels_ + in_channel;
  return to_half(affine_.scale[out_channel] * weights_[(filter * node.kernel + kernel_y) * node.kernel + kernel_x]);
}

Memory FoldedNode::upload_shifts(Device& device) const {
  std::vector<float> shifts = affine_.shift;
  shifts.resize(round_up(out.channels, kChunkHalves));
  return upload(device, shifts);
}

}  // namespace scanstain::gpu
