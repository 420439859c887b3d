#pragma once

#include "firmware-host/census.h"
#include "firmware-host/slide_analysis.h"
#include "io/html.h"
#include "io/pyramid_writer.h"

namespace scanstain {

/// Nuclear, CD3 and CD8, as 0xRRGGBB. Amber and sky blue stay apart under red-green colour blindness, and add to white.
constexpr std::array<uint32_t, 3> kChannelColours{0x808080, 0xFFB000, 0x00A0FF};

/// The density map's colours, from none to the most.
constexpr std::array<uint32_t, 5> kDensityColours{0x221A4A, 0x3B528B, 0x21918C, 0x5EC962, 0xFDE725};

/// On [0, 1]. It follows the threshold, so that every slide of a model is shown with the same brightness.
inline double fully_lit_level(double threshold) { return std::clamp(4 * threshold, 0.05, 1.0); }

/// Adds colours, each at a strength from 0 to 1.
Rgb mix_lights(std::initializer_list<std::pair<uint32_t, double>> lights);

struct ReportPictures {
  Image<Rgb> overview, density;
  double densest_per_mm2;
  /// The neighbourhood with the most T cells.
  Image<Rgb> detail_nuclear, detail_cd3, detail_cd8, detail_cells;
  double detail_x_px, detail_y_px, detail_side_um;
};

ReportPictures draw_report_pictures(const SlideAnalysis& analysis, const Census& census, const PyramidWriter& pyramid,
                                    const CellThresholds& thresholds);

}  // namespace scanstain
