#pragma once

#include "calibration/frame_quality.h"

namespace scanstain {

/// Focus and likeness are measured on pixels of this size, or on the slide's own if they are coarser.
constexpr double kQualityPixelUm = 1.3;

/// Sums over a part of a slide, which add up over parts. Light is normalised, and clipped to [0, 1].
struct TileSignals {
  Roughness roughness;
  double saturated_share = 0;  ///< Of one tile.
  double nucleus_pixels = 0, nucleus_light = 0, nucleus_power = 0, all_power = 0;

  TileSignals() = default;
  /// `on_nuclei` is 1 within the outlines that were found.
  TileSignals(const ImageF& normalised, const Image<uint8_t>& on_nuclei);
  TileSignals& operator+=(const TileSignals& other);

  /// `Roughness::sharpness`, or NaN if noise hides it.
  double focus() const;
  bool is_blurred() const;
  bool is_saturated() const { return saturated_share > kMostSaturatedShare; }
  /// The share of the light's power that lies within nuclei.
  double explained_share() const { return nucleus_power / all_power; }
  /// That share, times the nuclei's mean light, over their contrast. Membranes are outlined in part, dimly and
  /// unevenly.
  double nuclear_likeness() const;
};

}  // namespace scanstain
