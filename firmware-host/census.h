#pragma once

#include <span>

#include "firmware-host/working_image.h"
#include "io/cell_tables.h"

namespace scanstain {

struct Counts {
  int64_t total = 0, cd3 = 0, cd8 = 0;
};

/// Counts and areas for a slide, in all and on a coarse grid for the density map.
struct Census {
  Counts counts;
  double tissue_mm2 = 0, skipped_mm2 = 0;
  double bin_um;
  Image<Counts> bins;

  Census(const SlideGrid& slide, const TissueGate& gate);
  void add(std::span<const Cell> cells);

 private:
  double pixel_size_um_;
};

}  // namespace scanstain
