#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "common/image.h"

// Nuclei as star-convex polygons (Schmidt, Weigert, Broaddus and Myers, MICCAI 2018).
namespace scanstain {

constexpr int kRays = 24;
constexpr float kLongestRayPx = 48;

/// A nucleus map has, at every `stride`-th pixel, a logit that peaks in the middle of each nucleus, and then for each
/// ray the logarithm of the distance to the outline, in units of kRayUnitPx.
constexpr int kNucleusMapChannels = 1 + kRays;
constexpr float kRayUnitPx = 6;

struct Point {
  float x, y;
};

Point ray_direction(int ray);

struct Nucleus {
  int x, y;  ///< The pixel whose centre the rays start from.
  float logit;
  std::array<float, kRays> rays_px;

  /// From the centre of pixel (x, y). With positive rays the outline cannot cross itself.
  Point vertex(int ray) const;
  float area_px() const;
  /// From the centre of pixel (x, y).
  Point centroid() const;
};

/// Pixels [left, right) of one row.
struct PixelRun {
  int y, left, right;
};

/// The pixels within `clip` whose centres are inside the outline, on a grid where lengths are `scale` times as long.
void rasterise(const Nucleus& nucleus, double scale, const Rect& clip, std::vector<PixelRun>& runs);

struct NucleusThresholds {
  double probability = 0.5;
  double overlap = 0.25;  ///< The share of an outline that stronger nuclei may cover.
};

/// A total order, strongest first, so that results do not depend on the order in which candidates were found.
bool is_stronger(const Nucleus& a, const Nucleus& b);

/// Finds the nuclei that start within `core`. `map` covers `window`, and both are in the network's input pixels.
std::vector<Nucleus> decode_nuclei(std::span<const float> map, const Rect& window, int stride, const Rect& core,
                                   const NucleusThresholds& thresholds);

/// Keeps, strongest first, the nuclei that stronger ones do not cover.
std::vector<Nucleus> suppress_overlaps(std::vector<Nucleus> nuclei, double overlap);

/// What a network should learn for `window` of a label image: the map, with probabilities in place of logits.
/// `labels` should reach past the window, so that rays near its edge find their outlines.
void encode_nuclei(const Image<int>& labels, const Rect& window, int stride, std::span<float> map);

}  // namespace scanstain
