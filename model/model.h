#pragma once

#include <utility>

#include "common/intensity_range.h"
#include "model/cell_calibration.h"
#include "model/network.h"
#include "model/star_convex.h"

namespace scanstain {

enum class ModelKind { kStain, kNuclei, kGlomeruli };

/// A cell is CD3+ when its mean virtual CD3, on [0, 1], reaches `cd3`; a CD3+ cell is CD8+ when its CD8 reaches `cd8`.
struct CellThresholds {
  double radius_um = 5.2;  ///< Of the disc around the centroid in which the means are taken.
  double cd3 = 0.25, cd8 = 0.25;
  std::optional<CellCalibration> calibration;
};

struct StructureSizes {
  double diameter_um = 150;      ///< Of a typical one.
  double smallest_area_um2 = 0;  ///< Smaller components are left out.
};

/// Headings and their text, in reading order.
using ModelCard = std::vector<std::pair<std::string, std::string>>;

/// Reports repeat this entry of a card beside the counts.
constexpr const char* kCd8Heading = "CD8 among T cells";

/// A network with all that is needed to use it on a slide.
struct Model {
  std::string name;
  ModelKind kind = ModelKind::kStain;
  Network network;
  double pixel_size_um = 1;
  RangeRule range_rule = RangeRule::kFromBackground;
  CellThresholds cell_thresholds;        ///< For staining models.
  NucleusThresholds nucleus_thresholds;  ///< For nucleus models,
  double nucleus_diameter_px = 13;       ///< with the size at which they work best.
  StructureSizes structure_sizes;        ///< For glomerulus models.
  ModelCard card;
  Array known_answer;
  std::string sha256;  ///< Set on loading.
};

/// How a slide is cut for a network. A window is a square core, `step_px` wide, and a margin around it.
/// Either the margins are halos, and are cropped, or neighbouring windows are blended where they overlap.
struct WindowGrid {
  int step_px, margin_px;
  bool blended;

  int halo_px() const { return blended ? 0 : margin_px; }
  int side_px() const { return step_px + 2 * margin_px; }
};

/// Halos where the receptive field is small enough, else the paper's patch size with blending.
WindowGrid window_grid(const Graph& graph);

}  // namespace scanstain
