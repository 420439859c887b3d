#include "sections/section.h"

#include <boost/algorithm/string.hpp>
#include <charconv>

#include "common/letter_case.h"
#include "common/quantile.h"
#include "io/cell_lookup.h"
#include "io/slide_choices.h"

namespace scanstain {
namespace {

template <class Value>
void mark(const Image<Value>& values, double level, size_t marker, Image<uint8_t>& bits) {
  for (size_t i = 0; i < bits.pixels.size(); ++i) bits.pixels[i] |= (values.pixels[i] >= level ? 1U : 0U) << marker;
}

class BrightfieldSection final : public Section {
 public:
  BrightfieldSection(SectionFacts&& described, const Scene& whole, const StainVectors& vectors)
      : Section(std::move(described)), slide_(whole, reading), unmixing_(sources(), vectors, slide_.white()) {
    for (Marker& marker : markers) marker.level = marker.level.value_or(kUsualStainLevel);
  }

  Image<uint8_t> cells(const Rect& rect) const override {
    const Colours read = slide_.read(rect);
    Image<uint8_t> bits(rect);
    for (size_t i = 0; i < bits.pixels.size(); ++i) bits.pixels[i] = unmixing_.is_scanned(read, i) ? kScanned : 0;
    for (size_t marker = 0; marker < markers.size(); ++marker)
      mark(unmixing_.amounts(read, markers[marker].source), *markers[marker].level, marker, bits);
    return bits;
  }

  Image<Rgb> picture(const Rect& rect) const override {
    const Colours read = slide_.read(rect);
    Image<Rgb> shown(rect);
    for (size_t i = 0; i < shown.pixels.size(); ++i)
      for (size_t colour = 0; colour < 3; ++colour)
        shown.pixels[i][colour] = std::min(UINT8_MAX, read[colour].pixels[i] * UINT8_MAX / slide_.white());
    return shown;
  }

  const ColourSlide* colours() const override { return &slide_; }
  const Unmixing* unmixing() const override { return &unmixing_; }

 private:
  std::vector<std::string> sources() const {
    std::vector<std::string> names;
    names.reserve(markers.size());
    for (const Marker& marker : markers) names.push_back(marker.source);
    return names;
  }

  ColourSlide slide_;
  Unmixing unmixing_;
};

class FluorescenceSection : public Section {
 public:
  FluorescenceSection(SectionFacts&& described, const Scene& whole)
      : Section(std::move(described)),
        nuclear_(choose_nuclear_channel(info, reading.channel)),
        slide_(whole, choose_plane(whole, nuclear_, reading), reading.threads) {}

  Image<uint8_t> cells(const Rect& rect) const override {
    Image<uint8_t> bits(rect, kScanned);
    for (size_t marker = 0; marker < markers.size(); ++marker) {
      const int channel = find_channel(info, markers[marker].source, "--markers");
      const GreyScale scale = slide_.grey_scale(channel);
      mark(slide_.read(channel, rect), (*markers[marker].level + scale.offset) * scale.gain, marker, bits);
    }
    return bits;
  }

  Image<Rgb> picture(const Rect& rect) const override {
    const Image16 read = slide_.read(nuclear_, rect);
    std::vector<uint16_t> values = read.pixels;
    const int black = quantile(values, 0.01), span = std::max(1, quantile(values, 0.995) - black);
    Image<Rgb> shown(rect);
    for (size_t i = 0; i < shown.pixels.size(); ++i)
      shown.pixels[i].fill(std::clamp((read.pixels[i] - black) * UINT8_MAX / span, 0, UINT8_MAX));
    return shown;
  }

 private:
  int nuclear_;
  SceneSlide slide_;
};

/// Its cells are those that `stain` called positive, each as a disc with its nucleus's area.
class ResultSection final : public FluorescenceSection {
 public:
  ResultSection(SectionFacts&& described, const Scene& whole, const Path& table)
      : FluorescenceSection(std::move(described), whole) {
    uint8_t cd3_bits = 0, cd8_bits = 0;
    for (size_t marker = 0; marker < markers.size(); ++marker) {
      const std::string source = lower_case(markers[marker].source);
      if ((source != "cd3" && source != "cd8") || markers[marker].level)
        throw Error("a result folder's markers come from CD3 or CD8, with no level, as in --markers T=CD3");
      (source == "cd3" ? cd3_bits : cd8_bits) |= 1U << marker;
    }
    visit_csv_cells(table, [&](const Cell& cell) {
      const uint8_t bits = (cell.cd3_positive ? cd3_bits : 0) | (cell.cd8_positive ? cd8_bits : 0);
      if (bits == 0) return;
      discs_.push_back({cell.centroid.x, cell.centroid.y, std::sqrt(cell.area_px / std::numbers::pi), bits});
      reach_px_ = std::max(reach_px_, discs_.back().radius);
    });
    std::sort(discs_.begin(), discs_.end(), [](const Disc& a, const Disc& b) { return a.y < b.y; });
  }

  Image<uint8_t> cells(const Rect& rect) const override {
    Image<uint8_t> bits(rect, kScanned);
    auto disc =
        std::partition_point(discs_.begin(), discs_.end(), [&](const Disc& one) { return one.y < rect.y - reach_px_; });
    for (; disc != discs_.end() && disc->y < rect.bottom() + reach_px_; ++disc) {
      const Rect around = Rect{floor_int(disc->x), floor_int(disc->y), 1, 1}.grown(ceil_int(disc->radius));
      for_each_pixel(around.intersection(rect), [&](int x, int y) {
        if (std::hypot(x + 0.5 - disc->x, y + 0.5 - disc->y) <= disc->radius) bits.at(x, y) |= disc->bits;
      });
    }
    return bits;
  }

 private:
  struct Disc {
    double x, y, radius;
    uint8_t bits;
  };

  std::vector<Disc> discs_;  // from the top
  double reach_px_ = 0;
};

Marker parse_marker(const std::string& entry) {
  constexpr size_t kLongestNameBytes = 64;
  const size_t equals = entry.find('='), colon = entry.rfind(':');
  const bool has_level = equals != std::string::npos && colon != std::string::npos && colon > equals;
  const std::string named = has_level ? entry.substr(0, colon) : entry;
  Marker marker{boost::trim_copy(named.substr(0, equals)),
                boost::trim_copy(equals == std::string::npos ? named : named.substr(equals + 1))};
  if (has_level) {
    const std::string digits = boost::trim_copy(entry.substr(colon + 1));
    double level = 0;
    const char* end = digits.data() + digits.size();
    if (std::from_chars(digits.data(), end, level).ptr != end || !(level > 0) || !std::isfinite(level))
      throw Error("in --markers, '", digits, "' is not a level above 0, written with a decimal point");
    marker.level = level;
  }
  if (marker.name.empty() || marker.source.empty() || marker.name.size() > kLongestNameBytes)
    throw Error("in --markers, '", entry, "' is not NAME=STAIN or NAME=STAIN:LEVEL, with a name of up to ",
                kLongestNameBytes, " bytes");
  return marker;
}

}  // namespace

std::vector<Marker> parse_markers(const std::string& list) {
  std::vector<Marker> markers;
  if (lower_case(list) == "none") return markers;
  std::vector<std::string> entries;
  boost::split(entries, list, boost::is_any_of(",;"));
  if (entries.size() > kMostMarkers) throw Error("a section can have up to ", kMostMarkers, " markers");
  for (const std::string& entry : entries) {
    Marker marker = parse_marker(entry);
    for (const Marker& earlier : markers)
      if (boost::iequals(earlier.name, marker.name)) throw Error("--markers names '", marker.name, "' twice");
    markers.push_back(std::move(marker));
  }
  return markers;
}

double SectionFacts::pixel_size_um() const {
  return scanstain::reading(file.path,
                            [&] { return choose_pixel_size_um(info, reading.pixel_size_um, kSectionPixels); });
}

std::unique_ptr<Section> open_section(const SectionChoices& choices, const StainVectors& vectors, Progress& progress) {
  const bool is_result = std::filesystem::is_directory(choices.path);
  const Path image = is_result ? choices.path / "stain.ome.tif" : choices.path;
  if (is_result && !std::filesystem::exists(image))
    throw Error(choices.path.string(), " is a folder, but not a result of scanstain stain: it has no stain.ome.tif");
  SectionFacts facts{std::filesystem::weakly_canonical(choices.path).filename(), open_slide_file(image)};
  facts.scene = one_scene(facts.file, choices.scene, progress);
  const Scene scene(facts.file, facts.scene);
  facts.reading = choices.reading;
  facts.info = scene.info();
  facts.markers = choices.markers.value_or(parse_markers(is_result ? "virtual CD3=CD3,virtual CD8=CD8" : "none"));
  try {
    if (is_result) {
      facts.reading.channel = "0";
      return std::make_unique<ResultSection>(std::move(facts), scene, choices.path / "cells.csv");
    }
    if (ColourSlide::suits(scene)) return std::make_unique<BrightfieldSection>(std::move(facts), scene, vectors);
    for (const Marker& marker : facts.markers) {
      find_channel(facts.info, marker.source, "--markers");
      if (!marker.level)
        throw Error("a channel needs a level, as in --markers ", marker.name, '=', marker.source, ":500");
    }
    return std::make_unique<FluorescenceSection>(std::move(facts), scene);
  } catch (const Error& error) {
    throw Error("cannot use the section ", choices.path.string(), ": ", error.what());
  }
}

}  // namespace scanstain
