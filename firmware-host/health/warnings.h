#pragma once

#include "firmware-host/health/service_state.h"

namespace scanstain {

/// Something that an operator should act on, in an operator's words.
struct Warning {
  std::string kind;
  bool is_fault;  ///< Work has stopped.
  std::string slide_id, problem, remedy;
};

/// Every `Warning::kind`.
inline constexpr std::array kWarningKinds{"stuck",          "disk-full",      "slide-failed",      "model-fallback",
                                          "disk-low",       "device-hot",     "source-unreadable", "scanner-silent",
                                          "falling-behind", "frames-missing", "out-of-focus",      "saturated"};

/// Faults come first.
std::vector<Warning> warnings_for(const ServiceState& state);
/// Empty if there is room for a typical slide.
std::string low_disk_problem(const DiskState& disk);
/// These also go in the slide's results.
std::vector<Warning> quality_warnings(const std::string& slide_id, const QualityTally& quality);

}  // namespace scanstain
