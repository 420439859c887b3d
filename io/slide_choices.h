#pragma once

#include "io/slide.h"

// What to use of a slide, from its metadata and the user's options. Each call throws with the option to give.
namespace scanstain {

constexpr double kFinestPixelUm = 0.1, kCoarsestPixelUm = 3;

/// `wanted` is a channel's name or alias, in any letter case, or its index from 0.
int find_channel(const SlideInfo& info, const std::string& wanted, const char* option);

bool is_nuclear_name(const std::string& name);
/// Empty unless exactly one is named after a nuclear dye.
std::optional<int> named_nuclear_channel(const SlideInfo& info);
/// With nothing `wanted`: the only channel, or the only one named after a nuclear dye.
int choose_nuclear_channel(const SlideInfo& info, const std::string& wanted);

/// With nothing `wanted`: the only channel named after `marker`, such as "CD3" or "CD3e-FITC" but not "CD31".
int choose_marker_channel(const SlideInfo& info, const std::string& marker, const std::string& wanted,
                          const char* option);

struct PixelLimits {
  double finest_um, coarsest_um;
  const char* of_what;
};
constexpr PixelLimits kNucleusPixels{kFinestPixelUm, kCoarsestPixelUm, "nuclei"}, kSectionPixels{0.05, 20, "sections"};

double choose_pixel_size_um(const SlideInfo& info, std::optional<double> given,
                            const PixelLimits& limits = kNucleusPixels);

}  // namespace scanstain
