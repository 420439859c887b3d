#pragma once

#include <map>
#include <span>

#include "calibration/tile_quality.h"
#include "calibration/tissue_gate.h"
#include "io/cell_tables.h"

namespace scanstain {

struct TileQuality {
  Rect rect;  ///< On the slide.
  double tissue_mm2 = 0;
  TileSignals signals;

  /// "blurred", "saturated", or null if its counts can be used.
  const char* flag() const { return signals.is_saturated() ? "saturated" : signals.is_blurred() ? "blurred" : nullptr; }
};

struct QualityWarning {
  const char* kind;  ///< out-of-focus, saturated, pixel-size or not-nuclear.
  std::string message;
};

/// Whether a slide is what the models know, from its tiles with tissue and their cells.
class SlideQuality {
 public:
  /// In raster order.
  void add(const TileQuality& tile, std::span<const Cell> cells, double pixel_size_um);

  const std::vector<TileQuality>& tiles() const { return tiles_; }
  /// How much of a line across lies on flagged tiles.
  double flagged_px(double left, double right, double y) const;
  /// These two are NaN without tissue.
  double nucleus_diameter_um() const;
  double nuclear_likeness() const { return tiles_.empty() ? NAN : whole_.nuclear_likeness(); }
  std::vector<QualityWarning> warnings() const;
  /// The text of quality.csv.
  std::string table() const;

 private:
  std::vector<TileQuality> tiles_;
  TileSignals whole_;
  std::map<int, int64_t> diameters_;  // how many nuclei have each, in tenths of a micrometre
  int64_t nuclei_ = 0;
  double pixel_size_um_ = 0;
};

}  // namespace scanstain
