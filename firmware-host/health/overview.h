#pragma once

#include "firmware-host/health/service_state.h"

// The service's state for the console, `scanstain status` and monitors. docs/console.md lists the keys.
namespace scanstain {

Json slide_json(const SlideState& slide);
Json overview_json(const ServiceState& state);
/// In Prometheus's text format.
std::string metrics_text(const ServiceState& state);

}  // namespace scanstain
