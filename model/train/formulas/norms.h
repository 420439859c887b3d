#pragma once

#include "common/portable.h"

// Norms are reduced in two fixed stages: a device sums each slice of an image, and these formulas combine the slices.
namespace scanstain::formulas {

constexpr int kSlicePixels = 4096;

/// For one channel of one slice of the tensors a and b. `centre` is one of b's values; taking sums about it keeps a
/// large mean from cancelling a small variance. If a is b it is centred too.
struct SliceSums {
  float centre;
  float plain, product;  ///< Of a, and of a x (b - centre).
};

/// The sums of some images, as [image][slice][channel]. A group is the images that are normalised together, and the
/// formulas are indexed by [group][channel].
struct Slices {
  const SliceSums* sums;
  int channels, image_pixels, group_images;

  SCANSTAIN_PORTABLE int in_image() const { return (image_pixels + kSlicePixels - 1) / kSlicePixels; }
  SCANSTAIN_PORTABLE int in_group() const { return in_image() * group_images; }
  SCANSTAIN_PORTABLE double group_pixels() const { return static_cast<double>(image_pixels) * group_images; }
  SCANSTAIN_PORTABLE int first_pixel(int slice) const {
    return slice / in_image() * image_pixels + slice % in_image() * kSlicePixels;
  }
  SCANSTAIN_PORTABLE int pixels(int slice) const {
    const int left = image_pixels - slice % in_image() * kSlicePixels;
    return left < kSlicePixels ? left : kSlicePixels;
  }
  SCANSTAIN_PORTABLE SliceSums at(int index, int slice) const {
    return sums[(index / channels * in_group() + slice) * channels + index % channels];
  }
};

/// a x first + b x second + offset, with coefficients for each [group][channel].
struct Affine {
  float *first, *second, *offset;
};

/// What a forward pass leaves for the backward pass, for each [group][channel].
struct Moments {
  float *means, *inverse_deviations;
};

/// Batch norm's arrays, which are all null for instance norm.
struct NormWeights {
  float *gains, *offsets, *running_means, *running_variances;
};

/// Finds the moments and the map that normalises. The running statistics move `*momentum` of the way to the batch's.
struct Normalise {
  Slices slices;
  NormWeights weights;
  Moments moments;
  Affine map;
  const float* momentum;  ///< Null to use the running statistics in place of the batch's.
  float epsilon;

  SCANSTAIN_PORTABLE float operator()(int i) const {
    const double count = slices.group_pixels(), origin = slices.at(i, 0).centre;
    double sum = 0, squares = 0;
    SCANSTAIN_UNROLL_8
    for (int slice = 0; slice < slices.in_group(); ++slice) {
      const SliceSums part = slices.at(i, slice);
      const double offset = part.centre - origin, pixels = slices.pixels(slice);
      sum += part.plain + pixels * offset;
      squares += part.product + offset * (2 * part.plain + pixels * offset);
    }
    auto mean = static_cast<float>(origin + sum / count);
    auto variance = static_cast<float>((squares - sum * sum / count) / count);
    variance = variance < 0 ? 0 : variance;
    const bool is_batch = weights.gains != nullptr;
    if (is_batch && momentum == nullptr) {
      mean = weights.running_means[i];
      variance = weights.running_variances[i];
    } else if (is_batch) {
      const auto unbiased = static_cast<float>(variance * count / (count > 1 ? count - 1 : 1));
      weights.running_means[i] += *momentum * (mean - weights.running_means[i]);
      weights.running_variances[i] += *momentum * (unbiased - weights.running_variances[i]);
    }
    moments.means[i] = mean;
    moments.inverse_deviations[i] = 1 / sqrtf(variance + epsilon);
    map.first[i] = (is_batch ? weights.gains[i] : 1) * moments.inverse_deviations[i];
    map.offset[i] = (is_batch ? weights.offsets[i] : 0) - mean * map.first[i];
    return 0;
  }
};

/// From the sums of the gradient (a) and the norm's input (b), finds the map of both that is the input's gradient.
struct NormGradient {
  Slices slices;
  const float* gains;
  Moments moments;
  Affine map;
  float *gain_gradients, *offset_gradients;  ///< Null if they are not wanted.
  float share;                               ///< Of those two, where several ranks find them and are then summed.
  bool adds;

  SCANSTAIN_PORTABLE float operator()(int i) const {
    const float mean = moments.means[i], inverse = moments.inverse_deviations[i];
    double plain = 0, product = 0;
    SCANSTAIN_UNROLL_8
    for (int slice = 0; slice < slices.in_group(); ++slice) {
      const SliceSums part = slices.at(i, slice);
      plain += part.plain;
      product += part.product + static_cast<double>(part.centre - mean) * part.plain;
    }
    if (gain_gradients != nullptr) {
      gain_gradients[i] = (adds ? gain_gradients[i] : 0) + share * static_cast<float>(product) * inverse;
      offset_gradients[i] = (adds ? offset_gradients[i] : 0) + share * static_cast<float>(plain);
    }
    map.first[i] = (gains != nullptr ? gains[i] : 1) * inverse;
    map.second[i] = -map.first[i] * inverse * inverse * static_cast<float>(product / slices.group_pixels());
    map.offset[i] = -map.first[i] * static_cast<float>(plain / slices.group_pixels()) - map.second[i] * mean;
    return 0;
  }
};

struct BiasGradient {
  Slices slices;
  float* gradients;
  bool adds;

  SCANSTAIN_PORTABLE float operator()(int channel) const {
    double sum = adds ? gradients[channel] : 0;
    SCANSTAIN_UNROLL_8
    for (int slice = 0; slice < slices.in_group(); ++slice) sum += slices.at(channel, slice).plain;
    gradients[channel] = static_cast<float>(sum);
    return 0;
  }
};

}  // namespace scanstain::formulas
