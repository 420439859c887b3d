#pragma once

#include <optional>

#include "firmware-host/console/http.h"

namespace scanstain {

/// One of the page's files, which are built into the program.
std::optional<http::Response> find_asset(const std::string& name);

}  // namespace scanstain
