#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "common/error.h"

namespace scanstain {

using Json = nlohmann::ordered_json;

/// Parses text that may be damaged, with a limit on nesting.
inline Json parse_json(std::string_view source) {
  static constexpr int kMaxDepth = 8;
  return Json::parse(source, [](int depth, Json::parse_event_t, const Json&) {
    if (depth > kMaxDepth) throw Error("JSON is nested more than ", kMaxDepth, " deep");
    return true;
  });
}

/// Bytes that are not UTF-8, as file names may have, become U+FFFD.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace scanstain
