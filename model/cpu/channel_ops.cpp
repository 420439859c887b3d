#include "model/cpu/channel_ops.h"

#include <algorithm>
#include <utility>

#include "common/numeric.h"

namespace scanstain::cpu {

SCANSTAIN_VECTORISED ChannelSums sum_channels(const float* a, const float* a_centres, const float* b,
                                              const float* b_centres, size_t pixels, int channels) {
  constexpr size_t kRunRows = 256;  // short runs in float32 are fast and lose nothing that matters
  // A row is enough pixels that one addition does not wait for the one before.
  const size_t row_pixels = std::max(1, 64 / channels), row_values = row_pixels * channels;
  ChannelSums sums{std::vector<double>(channels), std::vector<double>(channels)};
  std::vector<float> plain(row_values), product(row_values), a_row(row_values), b_row(row_values);
  for (size_t i = 0; i < row_values; ++i) a_row[i] = a_centres[i % channels], b_row[i] = b_centres[i % channels];
  for (size_t left = pixels * channels; left > 0;) {
    for (size_t row = 0; row < kRunRows && left > 0; ++row) {
      const size_t count = std::min(left, row_values);
#pragma omp simd
      for (size_t i = 0; i < count; ++i) {
        plain[i] += a[i] - a_row[i];
        product[i] += (a[i] - a_row[i]) * (b[i] - b_row[i]);
      }
      a += count, b += count, left -= count;
    }
    for (size_t first = 0; first < row_values; first += channels) {
      for (int c = 0; c < channels; ++c) {
        sums.plain[c] += std::exchange(plain[first + c], 0);
        sums.product[c] += std::exchange(product[first + c], 0);
      }
    }
  }
  return sums;
}

ChannelMoments channel_moments(const float* values, size_t pixels, int channels) {
  // Sums are taken about one of the values, so that a large mean does not cancel a small variance.
  const float* centres = values + pixels / 3 * channels;
  const ChannelSums sums = sum_channels(values, centres, values, centres, pixels, channels);
  ChannelMoments moments;
  for (int c = 0; c < channels; ++c) {
    const double offset = sums.plain[c] / static_cast<double>(pixels);
    const double variance = sums.product[c] / static_cast<double>(pixels) - offset * offset;
    moments.mean.push_back(static_cast<float>(centres[c] + offset));
    moments.variance.push_back(static_cast<float>(std::max(variance, 0.0)));
  }
  return moments;
}

SCANSTAIN_VECTORISED void scale_channels(const float* in, const float* scales, const float* shifts, size_t pixels,
                                         int channels, float* out) {
  for (size_t pixel = 0; pixel < pixels; ++pixel, in += channels, out += channels) {
#pragma omp simd
    for (int c = 0; c < channels; ++c) out[c] = in[c] * scales[c] + shifts[c];
  }
}

void copy_channels(const float* in, int in_channels, size_t pixels, int channels, float* out, int out_channels) {
  if (in_channels == channels && out_channels == channels) {
    std::copy_n(in, pixels * channels, out);
    return;
  }
  for (int c = 0; c < channels; ++c)
    for (size_t pixel = 0; pixel < pixels; ++pixel) out[pixel * out_channels + c] = in[pixel * in_channels + c];
}

}  // namespace scanstain::cpu
