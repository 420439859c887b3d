#pragma once

#include "io/html.h"
#include "sections/unmixing.h"

namespace scanstain {

/// A kind of cell, and how a section shows it.
struct Marker {
  std::string name;
  std::string source;  ///< A stain in brightfield; otherwise a channel.
  std::optional<double> level;
};

constexpr size_t kMostMarkers = 7;
constexpr double kUsualStainLevel = 0.25;

/// From a list such as "CD3=dab,CD68=fast-red:0.3". "none" is the empty list.
std::vector<Marker> parse_markers(const std::string& list);

struct SectionChoices {
  Path path;  ///< A slide, or a result folder of `stain`.
  std::optional<int> scene;
  ReadChoices reading;
  std::optional<std::vector<Marker>> markers;  ///< By default a result's two, and none for a slide.
};

struct SectionFacts {
  std::string name;
  SlideFile file;
  int scene = 0;
  ReadChoices reading;  ///< Its channel, if any, shows the tissue.
  SlideInfo info;
  std::vector<Marker> markers;

  /// Throws if it is unknown.
  double pixel_size_um() const;
};

/// One section's cells, as a binary image for each marker. Any thread may read it.
class Section : public SectionFacts {
 public:
  static constexpr uint8_t kScanned = 1 << kMostMarkers;

  explicit Section(SectionFacts facts) : SectionFacts(std::move(facts)) {}
  virtual ~Section() = default;
  /// A bit for each marker, and `kScanned`. `rect` must lie within the slide.
  virtual Image<uint8_t> cells(const Rect& rect) const = 0;
  virtual Image<Rgb> picture(const Rect& rect) const = 0;
  /// Both are null unless the section is brightfield.
  virtual const ColourSlide* colours() const { return nullptr; }
  virtual const Unmixing* unmixing() const { return nullptr; }
};

std::unique_ptr<Section> open_section(const SectionChoices& choices, const StainVectors& vectors, Progress& progress);

}  // namespace scanstain
