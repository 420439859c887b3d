#pragma once

#include <map>

#include "io/colour_slide.h"

// Colour deconvolution (Ruifrok and Johnston 2001).
namespace scanstain {

/// A stain's optical densities in red, green and blue, of any length.
using StainVector = std::array<double, 3>;
using StainVectors = std::map<std::string, StainVector>;

/// A stain's name in lower case, with hyphens, and with British spelling.
std::string stain_key(const std::string& name);
/// The presets, with those of a table with the columns stain, red, green and blue on top, unless `table` is empty.
StainVectors stain_vectors(const Path& table);

class Unmixing {
 public:
  /// Separates up to three named stains. Haematoxylin joins them if there is room, and DAB joins haematoxylin alone.
  /// Throws if one is unknown, or if their colours cannot be told apart.
  Unmixing(const std::vector<std::string>& names, const StainVectors& known, int white);

  const std::vector<std::string>& stains() const { return stains_; }
  /// The optical density that one of `stains` accounts for. It is 0 where nothing was scanned.
  ImageF amounts(const Colours& colours, const std::string& stain) const;
  /// Scanners leave black where they did not look.
  bool is_scanned(const Colours& colours, size_t pixel) const {
    return std::max({colours[0].pixels[pixel], colours[1].pixels[pixel], colours[2].pixels[pixel]}) > black_;
  }

 private:
  std::vector<std::string> stains_;
  std::array<std::array<float, 3>, 3> weights_{};  // for each stain, of each colour's density
  std::vector<float> densities_;                   // of each value
  int black_;
};

}  // namespace scanstain
