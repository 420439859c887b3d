#pragma once

#include "model/coding.h"

// Targets are intensities on [0, 1]. Gradients are multiplied by `*scale`, which keeps them within FP16's range.
namespace scanstain::formulas {

SCANSTAIN_PORTABLE float sign(float value) { return (value > 0 ? 1.F : 0.F) - (value < 0 ? 1.F : 0.F); }

SCANSTAIN_PORTABLE float cross_entropy(float logit, float target) {
  // log(1 + s) = 2 artanh(s / (2 + s)), whose series is short for s up to 1.
  const float small = exponential(-fabsf(logit)), z = small / (2 + small), q = z * z;
  const float series = 1 + q * (1.F / 3 + q * (1.F / 5 + q * (1.F / 7 + q * (1.F / 9 + q * (1.F / 11 + q / 13)))));
  return (logit > 0 ? logit : 0) - logit * target + 2 * z * series;
}

/// Cross-entropy between logits and intensities. Its optimum is the expected intensity, whereas the absolute error's
/// is the median, which for a sparse stain is black.
struct IntensityLoss {
  const float *logits, *targets, *scale;
  float* gradients;
  float weight;

  SCANSTAIN_PORTABLE float operator()(int i) const {
    gradients[i] = *scale * weight * (sigmoid(logits[i]) - targets[i]);
    return weight * cross_entropy(logits[i], targets[i]);
  }
};

/// The paper's L1 loss, for outputs on [-1, 1].
struct AbsoluteLoss {
  const float *outputs, *targets, *scale;
  float* gradients;
  float weight;

  SCANSTAIN_PORTABLE float operator()(int i) const {
    const float error = outputs[i] - (2 * targets[i] - 1);
    gradients[i] = *scale * weight * sign(error);
    return weight * fabsf(error);
  }
};

/// Cross-entropy between a PatchGAN's logits and one verdict: 1 for real, 0 for fake.
struct VerdictLoss {
  const float *logits, *scale;
  float* gradients;
  float verdict, weight;

  SCANSTAIN_PORTABLE float operator()(int i) const {
    gradients[i] = *scale * weight * (sigmoid(logits[i]) - verdict);
    return weight * cross_entropy(logits[i], verdict);
  }
};

/// For each pixel of a nucleus map: cross-entropy on the probability, plus the rays' absolute error weighted by it.
struct NucleusLoss {
  const float *outputs, *targets, *scale;
  float* gradients;
  float weight;
  int channels;

  SCANSTAIN_PORTABLE float operator()(int pixel) const {
    const int first = pixel * channels;
    float loss = IntensityLoss{outputs, targets, scale, gradients, weight}(first);
    const float ray_weight = weight * 2 / static_cast<float>(channels - 1) * targets[first];
    for (int i = first + 1; i < first + channels; ++i) {
      loss += ray_weight * fabsf(outputs[i] - targets[i]);
      gradients[i] = *scale * ray_weight * sign(outputs[i] - targets[i]);
    }
    return loss;
  }
};

/// What the second twin's view shows at (x, y), the first shows at (x + dx, y + dy). That view is then flipped and
/// turned.
struct TwinShift {
  int dx, dy;
  int orientation = 0;  ///< From 0 to 7.

  /// Where a pixel of the view lies in the second twin.
  SCANSTAIN_PORTABLE int turned_pixel(int x, int y, int side_px) const {
    x = (orientation & 1) != 0 ? side_px - 1 - x : x;
    y = (orientation & 2) != 0 ? side_px - 1 - y : y;
    return (orientation & 4) != 0 ? x * side_px + y : y * side_px + x;
  }
};

/// The symmetric Kullback-Leibler divergence between twins' logits, for each row of each pair. It adds its gradient.
struct Disagreement {
  const float *logits, *scale;
  const TwinShift* shifts;
  float* gradients;
  float weight;
  int side_px, channels;

  SCANSTAIN_PORTABLE float operator()(int row) const {
    constexpr int kBorderPx = 8;  // where the zero padding, which differs between the twins, has most say
    const int pair = row / side_px, y = row % side_px, dx = shifts[pair].dx, dy = shifts[pair].dy;
    const int end = side_px - kBorderPx;
    if (y < kBorderPx || y + dy < kBorderPx || y >= end || y + dy >= end) return 0;
    const int first_row = (2 * pair * side_px + y + dy) * side_px + dx,
              second_twin = (2 * pair + 1) * side_px * side_px;
    float loss = 0;
    for (int x = kBorderPx - (dx < 0 ? dx : 0); x < end - (dx > 0 ? dx : 0); ++x) {
      for (int channel = 0; channel < channels; ++channel) {
        const int i = (first_row + x) * channels + channel;
        const int j = (second_twin + shifts[pair].turned_pixel(x, y, side_px)) * channels + channel;
        const float first = sigmoid(logits[i]), second = sigmoid(logits[j]), gap = logits[i] - logits[j];
        loss += weight * (first - second) * gap;
        gradients[i] += *scale * weight * (first - second + first * (1 - first) * gap);
        gradients[j] -= *scale * weight * (first - second + second * (1 - second) * gap);
      }
    }
    return loss;
  }
};

/// For each pixel, puts the nuclear input and `count` of the two stains side by side on [-1, 1], for a PatchGAN.
struct ShowStains {
  const float *nuclear, *stains;
  float* shown;
  Coding coding;
  int count;

  SCANSTAIN_PORTABLE float operator()(int pixel) const {
    shown[pixel * (1 + count)] = nuclear[pixel];
    for (int i = 0; i < count; ++i)
      shown[pixel * (1 + count) + 1 + i] = 2 * intensity(stains[2 * pixel + i], coding) - 1;
    return 0;
  }
};

/// The adjoint of `ShowStains` for a generator's output. It adds to the stains' gradients.
struct ShownGradient {
  const float *shown_gradients, *stains;
  float* gradients;
  Coding coding;
  int count;

  SCANSTAIN_PORTABLE float operator()(int pixel) const {
    for (int i = 0; i < count; ++i) {
      const float level = intensity(stains[2 * pixel + i], coding);
      gradients[2 * pixel + i] +=
          shown_gradients[pixel * (1 + count) + 1 + i] * (coding == Coding::kLogit ? 2 * level * (1 - level) : 1);
    }
    return 0;
  }
};

}  // namespace scanstain::formulas
