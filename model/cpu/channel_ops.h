#pragma once

#include <cstddef>
#include <vector>

namespace scanstain::cpu {

/// For each channel of [pixels][channels] tensors: the sums of a and of a x b, each taken about its centre.
struct ChannelSums {
  std::vector<double> plain, product;
};
ChannelSums sum_channels(const float* a, const float* a_centres, const float* b, const float* b_centres, size_t pixels,
                         int channels);

struct ChannelMoments {
  std::vector<float> mean, variance;
};
ChannelMoments channel_moments(const float* values, size_t pixels, int channels);

/// out = in x scale + shift for each channel. It may work in place.
void scale_channels(const float* in, const float* scales, const float* shifts, size_t pixels, int channels, float* out);

/// Copies some neighbouring channels between tensors that may have others.
void copy_channels(const float* in, int in_channels, size_t pixels, int channels, float* out, int out_channels);

}  // namespace scanstain::cpu
