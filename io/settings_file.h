#pragma once

#include <vector>

#include "common/file.h"

namespace scanstain {

struct Setting {
  std::string key, value;  ///< The key is in lower case, with hyphens.
  std::string place;       ///< The file and line, for messages.
};

/// Reads lines of `key = value`. Blank lines, [titles] and whatever follows a # at the start or after a space are
/// skipped; a value may be in quotes. A key that is not one of `known_keys` is an error that suggests the nearest.
std::vector<Setting> read_settings_file(const Path& path, const std::vector<std::string>& known_keys);

}  // namespace scanstain
