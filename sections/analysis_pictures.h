#pragma once

#include "sections/analysis.h"

namespace scanstain {

constexpr Rgb kMatchedColour{0, 114, 178}, kUnmatchedColour{213, 94, 0};
Rgb marker_colour(size_t marker);
/// From pale yellow at 0 to deep red at 1.
Rgb score_colour(double score);

/// The section's tissue, turned as the first lies, with a dot of the given colour on each structure that has one.
Image<Rgb> section_map(const Analysis& analysis, size_t section, const std::vector<std::optional<Rgb>>& colours);
/// One section's part of a neighbourhood, with the structure's outline.
Image<Rgb> neighbourhood_picture(const Neighbourhood& around, size_t section);
/// Every section's cells, and the first one's outline.
Image<Rgb> superimposed_cells(const Neighbourhood& around, const Panel& panel);

}  // namespace scanstain
