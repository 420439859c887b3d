#pragma once

#include "io/readers/scene.h"

// Judges a scene by squares that are spread evenly over it, and that cover a small one whole.
namespace scanstain {

struct ColourSample {
  bool is_brightfield;
  std::optional<int> only_colour;  ///< If the picture is grey, or has nearly all of its light in red, green or blue.
  double median = 0, white = 1;    ///< White is 255 with 8 bits, and otherwise nearly the brightest value.
};

/// Of the picture that `channel` belongs to.
ColourSample sample_colours(const Scene& scene, const Scene::Channel& channel);

/// The focal plane whose values vary most where there is tissue: blur evens them out, and noise adds the same to all.
int sharpest_plane(const Scene& scene, const Scene::Channel& channel, int t, int threads);

}  // namespace scanstain
