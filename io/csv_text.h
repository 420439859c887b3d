#pragma once

#include <vector>

#include "common/json.h"

namespace scanstain {

/// One line of comma-separated text, numbers and nulls, which are empty. Text that a spreadsheet would run as a
/// formula gets an apostrophe before it.
inline std::string csv_line(const std::vector<Json>& cells) {
  std::string line;
  for (const Json& cell : cells) {
    if (&cell != cells.data()) line += ',';
    if (!cell.is_string()) {
      if (!cell.is_null()) line += cell.dump();
      continue;
    }
    const std::string words = valid_utf8(cell);
    const bool is_quoted = words.find_first_of("\",;\t\r\n") != std::string::npos;
    if (is_quoted) line += '"';
    if (const size_t first = words.find_first_not_of(" \t\r\n");
        first != std::string::npos && std::string_view("=+-@").contains(words[first]))
      line += '\'';
    for (const char letter : words) line.append(letter == '"' ? 2 : 1, letter);
    if (is_quoted) line += '"';
  }
  return line + '\n';
}

}  // namespace scanstain
