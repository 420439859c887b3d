#pragma once

#include <string_view>

#include "io/slide.h"

namespace scanstain {

/// Where a channel's pixels are: a TIFF directory in the main chain, and a sample within it.
struct PlaneAddress {
  int directory, sample;
};

struct OmeImage {
  SlideInfo info;
  std::vector<PlaneAddress> planes;
};

/// The first Z and T of the first image. Empty if `description` is not OME-XML; throws if it is, but is unusable.
std::optional<OmeImage> parse_ome_xml(std::string_view description, int samples_per_pixel,
                                      const std::string& file_name);

/// Describes one directory for each channel. `colours` are 0xRRGGBB.
std::string make_ome_xml(const SlideInfo& info, const std::vector<uint32_t>& colours);

/// Micrometres in a unit as OME or ImageJ spell it.
std::optional<double> micrometres_in(const std::string& unit);

}  // namespace scanstain
