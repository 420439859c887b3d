#pragma once

#include <CLI/CLI.hpp>

#include "sections/matching.h"

namespace scanstain {

struct MatchChoices {
  double max_distance;
  int associations;
  std::optional<MatchMethod> method;

  /// Returns the option for the distance.
  CLI::Option* add_to(CLI::App& command);
  MatchSettings settings() const { return {max_distance, method.value_or(MatchMethod::kLocal), associations}; }
};

/// Adds analyse, cells, features and score.
void add_analysis_commands(CLI::App& parent);

}  // namespace scanstain
