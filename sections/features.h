#pragma once

#include "sections/neighbourhood.h"

namespace scanstain {

/// The markers of a whole stack. Sections share one if they give it the same name, in any letter case.
struct Panel {
  std::vector<std::string> names;
  std::vector<std::vector<size_t>> of_sections;  ///< For each section's markers, their places among the names.
  size_t reference = 0;                          ///< To which the others' distances are taken: the paper's T cells.

  /// Without a name, the reference is the marker on most sections: CD3 if it ties, or else the first.
  Panel(const Stack& stack, const std::string& reference_name);
};

struct FeatureTable {
  std::vector<std::string> columns;
  std::vector<std::vector<double>> rows;  ///< NaN where there is nothing to measure.
};

bool is_feature_column(const std::string& heading);
bool is_density_column(const std::string& heading);

/// A row for each chain. For each marker it has the shares of the area that its cells cover inside and outside the
/// structure, and their pixels' mean distances to the structure and to the reference's cells of all sections. A marker
/// that is on several sections gets the mean of them.
FeatureTable measure_features(const Stack& stack, const Panel& panel, const std::vector<Chain>& chains, double side_um,
                              ThreadPool& pool, Progress& progress);

}  // namespace scanstain
