#pragma once

#include <cctype>
#include <string>

namespace scanstain {

/// Changes only A to Z.
inline std::string lower_case(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return name;
}

}  // namespace scanstain
