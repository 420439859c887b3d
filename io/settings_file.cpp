#include "io/settings_file.h"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <numeric>

#include "common/error.h"
#include "common/letter_case.h"
#include "io/text_lines.h"

namespace scanstain {
namespace {

constexpr size_t kLargestSettingsBytes = 64 << 10;

size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i)
      diagonal = std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == b[i - 1] ? 0 : 1)}));
  }
  return row.back();
}

std::string without_comment(const std::string& words) {
  return boost::trim_copy(words.substr(0, words.starts_with('#') ? 0 : std::min(words.find(" #"), words.find("\t#"))));
}

std::string value_in(const std::string& words, const std::string& place) {
  if (!words.starts_with('"') && !words.starts_with('\'')) return without_comment(words);
  const size_t end = words.find(words.front(), 1);
  if (end == std::string::npos || !without_comment(words.substr(end + 1)).empty())
    throw Error(place, ": the quotes do not enclose the value");
  return words.substr(1, end - 1);
}

}  // namespace

std::vector<Setting> read_settings_file(const Path& path, const std::vector<std::string>& known_keys) {
  std::vector<Setting> settings;
  int number = 0;
  for (std::string& line : read_lines(path, kLargestSettingsBytes)) {
    ++number;
    boost::trim(line);
    if (line.empty() || std::string_view("#;[").contains(line.front())) continue;
    const std::string place = text(path.string(), ", line ", number);
    const size_t equals = line.find('=');
    if (equals == std::string::npos) throw Error(place, ": write key = value, or start the line with #");
    std::string key = lower_case(boost::trim_copy_if(
        line.substr(0, equals), [](char letter) { return letter == '-' || letter == ' ' || letter == '\t'; }));
    std::replace_if(key.begin(), key.end(), [](char letter) { return letter == '_' || letter == ' '; }, '-');
    const auto nearest = std::min_element(
        known_keys.begin(), known_keys.end(),
        [&](const std::string& a, const std::string& b) { return edit_distance(key, a) < edit_distance(key, b); });
    if (*nearest != key) throw Error(place, ": there is no setting '", key, "'; the nearest is '", *nearest, "'");
    const std::string value = value_in(boost::trim_copy(line.substr(equals + 1)), place);
    if (value.empty()) throw Error(place, ": '", key, "' has no value; give one, or start the line with #");
    settings.push_back({key, value, place});
  }
  return settings;
}

}  // namespace scanstain
