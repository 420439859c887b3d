#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "common/error.h"

namespace scanstain {

using Json = nlohmann::ordered_json;

/// Parses text that may be damaged, with a limit on nesting.
inline Json parse_json(std::string_view source, int max_depth = 8) {
  // Checked here, since the parser's callback takes quadratic time on a long list of objects.
  int depth = 0;
  bool is_quoted = false;
  for (size_t i = 0; i < source.size(); ++i) {
    const char letter = source[i];
    if (letter == '\\') ++i;
    if (letter == '"') is_quoted = !is_quoted;
    if (!is_quoted && (letter == ']' || letter == '}')) --depth;
    if (!is_quoted && (letter == '[' || letter == '{') && ++depth > max_depth)
      throw Error("JSON is nested more than ", max_depth, " deep");
  }
  return Json::parse(source);
}

/// Bytes that are not UTF-8, as file names may have, become U+FFFD.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// The same for plain text, as Protobuf and tables need it.
inline std::string valid_utf8(const std::string& bytes) { return Json::parse(json_text(bytes)); }

}  // namespace scanstain
