#pragma once

#include <map>
#include <span>

#include "firmware-host/slide_quality.h"
#include "firmware-host/working_image.h"

namespace scanstain {

struct Counts {
  int64_t total = 0, cd3 = 0, cd8 = 0;

  /// A weight of -1 takes a cell away.
  void add(bool cd3_positive, bool cd8_positive, int weight = 1) {
    total += weight;
    cd3 += cd3_positive ? weight : 0;
    cd8 += cd8_positive ? weight : 0;
  }
  Counts& operator+=(const Counts& other) { return *this = {total + other.total, cd3 + other.cd3, cd8 + other.cd8}; }
};

std::string counts_sentence(const Counts& counts);

/// What a slide or a region holds. The flagged cells and tissue are a part of the whole.
struct Holdings {
  Counts counts;
  double tissue_mm2 = 0;
  Counts flagged;
  double flagged_mm2 = 0;
  std::array<double, 2> expected{};  ///< The sums of the cells' probabilities.

  void add(const Cell& cell, bool is_flagged);
  /// Leaves out what is flagged, from the counts and from `area_mm2`. NaN if no area is left.
  double density(int64_t Counts::* kind, double area_mm2) const;
};

/// Those of a slide, with counts on a coarse grid for the density map.
struct Census : Holdings {
  SlideQuality quality;
  double skipped_mm2 = 0;
  double bin_um = 0;
  Image<Counts> bins;

  void add_tile(const TileQuality& tile, std::span<const Cell> cells, double pixel_size_um);
  /// Fills in the areas and the bins, once every cell is added.
  void conclude(const SlideGrid& slide, const TissueGate& gate);

 private:
  std::map<std::pair<int, int>, Counts> squares_;  // the finest bins, since the slide's size may not be known yet
};

}  // namespace scanstain
