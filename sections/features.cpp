#include "sections/features.h"

#include <numeric>

#include "common/letter_case.h"
#include "sections/distance_map.h"

namespace scanstain {
namespace {

/// NaN until something is added; what is not finite is not.
struct Mean {
  double sum = 0, count = 0;

  void add(double value) {
    if (std::isfinite(value)) sum += value, ++count;
  }
  double value() const { return count > 0 ? sum / count : NAN; }
};

enum Feature { kInside, kOutside, kToStructure, kToReference, kFeatureCount };
using Means = std::array<Mean, kFeatureCount>;

std::vector<double> measure(const Neighbourhood& around, const Panel& panel) {
  std::vector<Image<uint8_t>> cells(panel.of_sections.size());
  Image<uint8_t> reference;
  for (size_t section = 0; section < cells.size(); ++section) {
    const std::vector<size_t>& markers = panel.of_sections[section];
    if (markers.empty()) continue;
    cells[section] = around.cells(section);
    if (reference.pixels.empty()) reference = Image<uint8_t>(cells[section].rect);
    const auto bit = std::find(markers.begin(), markers.end(), panel.reference) - markers.begin();
    for (size_t i = 0; i < reference.pixels.size() && bit < std::ssize(markers); ++i)
      reference.pixels[i] |= cells[section].pixels[i] >> bit & 1;
  }
  const ImageF to_reference = distance_map(reference);
  std::vector<Means> over_sections(panel.names.size());
  for (size_t section = 0; section < cells.size(); ++section) {
    const std::vector<size_t>& markers = panel.of_sections[section];
    if (markers.empty()) continue;
    const ImageF to_structure = distance_map(around.inside(section));
    for (size_t bit = 0; bit < markers.size(); ++bit) {
      Means means;
      for (size_t i = 0; i < to_structure.pixels.size(); ++i) {
        const uint8_t bits = cells[section].pixels[i];
        if ((bits & Section::kScanned) == 0) continue;
        means[to_structure.pixels[i] == 0 ? kInside : kOutside].add(bits >> bit & 1);
        if ((bits >> bit & 1) == 0) continue;
        means[kToStructure].add(to_structure.pixels[i] * around.pixel_size_um());
        means[kToReference].add(to_reference.pixels[i] * around.pixel_size_um());
      }
      for (int feature = 0; feature < kFeatureCount; ++feature)
        over_sections[markers[bit]][feature].add(means[feature].value());
    }
  }
  std::vector<double> row;
  for (size_t marker = 0; marker < panel.names.size(); ++marker)
    for (int feature = 0; feature < (marker == panel.reference ? kToReference : kFeatureCount); ++feature)
      row.push_back(over_sections[marker][feature].value());
  return row;
}

}  // namespace

Panel::Panel(const Stack& stack, const std::string& reference_name) {
  const auto place_of = [&](const std::string& name) -> size_t {
    const auto same = [&](const std::string& other) { return lower_case(other) == lower_case(name); };
    return std::find_if(names.begin(), names.end(), same) - names.begin();
  };
  std::vector<int> votes;
  for (const PlacedSection& placed : stack) {
    std::vector<size_t>& own = of_sections.emplace_back();
    for (const Marker& marker : placed.section->markers) {
      own.push_back(place_of(marker.name));
      if (own.back() == names.size()) {
        names.push_back(marker.name);
        votes.push_back(lower_case(marker.name) == "cd3" ? 1 : 0);
      }
      votes[own.back()] += 2;
    }
  }
  reference =
      reference_name.empty() ? std::max_element(votes.begin(), votes.end()) - votes.begin() : place_of(reference_name);
  if (!reference_name.empty() && reference == names.size())
    throw Error("--reference ", reference_name, " is not among the --markers");
}

bool is_density_column(const std::string& heading) {
  return lower_case(heading).ends_with("_density_inside") || lower_case(heading).ends_with("_density_outside");
}

bool is_feature_column(const std::string& heading) {
  return is_density_column(heading) || lower_case(heading).contains("_distance_to_");
}

FeatureTable measure_features(const Stack& stack, const Panel& panel, const std::vector<Chain>& chains, double side_um,
                              ThreadPool& pool, Progress& progress) {
  FeatureTable table{{}, std::vector<std::vector<double>>(chains.size())};
  if (panel.names.empty()) return table;
  for (size_t marker = 0; marker < panel.names.size(); ++marker) {
    const std::string& name = panel.names[marker];
    for (const char* feature : {"_density_inside", "_density_outside", "_distance_to_structure_um"})
      table.columns.push_back(name + feature);
    if (marker != panel.reference)
      table.columns.push_back(text(name, "_distance_to_", panel.names[panel.reference], "_um"));
  }
  std::vector<size_t> from_top(chains.size());
  std::iota(from_top.begin(), from_top.end(), 0);
  const auto height = [&](size_t row) { return stack.front().structures[chains[row].front()].centre.imag(); };
  std::sort(from_top.begin(), from_top.end(), [&](size_t a, size_t b) { return height(a) < height(b); });
  progress.begin("measuring", std::ssize(chains));
  pool.run(static_cast<int>(chains.size()), [&](int index, int) {
    table.rows[from_top[index]] = measure(Neighbourhood(stack, chains[from_top[index]], side_um), panel);
    progress.advance(1);
  });
  return table;
}

}  // namespace scanstain
