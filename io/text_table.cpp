#include "io/text_table.h"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <boost/tokenizer.hpp>
#include <charconv>
#include <cmath>

#include "common/error.h"
#include "io/text_lines.h"

namespace scanstain {
namespace {

constexpr size_t kLargestTableBytes = 64 << 20;

std::vector<std::string> split(const std::string& line, char separator) {
  const boost::escaped_list_separator<char> rule("", std::string(1, separator), "\"");
  std::vector<std::string> cells;
  for (const std::string& cell : boost::tokenizer(line, rule)) cells.push_back(boost::trim_copy(cell));
  return cells;
}

/// The mark in a number such as 12,5 or -0.25, or else 0.
char mark_in(std::string_view cell) {
  const size_t mark = cell.find_first_of(".,");
  return mark != std::string_view::npos && cell.find_first_not_of("+-0123456789") == mark &&
                 cell.find_first_not_of("0123456789", mark + 1) == std::string_view::npos
             ? cell[mark]
             : '\0';
}

/// As in 1,250 and 12.500.
bool may_mark_thousands(std::string_view cell) {
  const size_t first = cell.find_first_not_of("+-"), mark = cell.find_first_of(".,");
  return mark_in(cell) != 0 && mark + 4 == cell.size() && mark > first && mark <= first + 3 && cell[first] != '0';
}

/// Its ASCII letters and digits in lower case.
std::string heading_key(const std::string& heading) {
  std::string key;
  for (const unsigned char letter : heading)
    if (letter < 0x80 && std::isalnum(letter) != 0) key += static_cast<char>(std::tolower(letter));
  return key;
}

/// Empty unless all are there.
std::vector<size_t> find_columns(const std::vector<std::string>& header, const std::vector<std::string>& wanted,
                                 const Path& path) {
  std::vector<size_t> places;
  for (const std::string& name : wanted) {
    const auto matches = [&](const std::string& heading) { return heading_key(heading) == heading_key(name); };
    const auto found = std::find_if(header.begin(), header.end(), matches);
    if (found == header.end()) return {};
    if (std::any_of(found + 1, header.end(), matches))
      throw Error(path.string(), " has two columns called '", name, "'");
    places.push_back(found - header.begin());
  }
  return places;
}

}  // namespace

TextTable::TextTable(const Path& path, std::vector<std::string> columns) : path_(path), columns_(std::move(columns)) {
  std::vector<size_t> places;
  char separator = 0;
  int number = 0;
  for (const std::string& line : read_lines(path, kLargestTableBytes)) {
    ++number;
    if (places.empty()) {
      for (const char candidate : {',', ';', '\t'}) {
        headings_ = split(line, separator = candidate);
        if (!(places = find_columns(headings_, columns_, path)).empty()) break;
      }
      continue;
    }
    std::vector<std::string> cells = split(line, separator);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (cells.empty()) continue;
    if (cells.size() > headings_.size())
      throw Error(path.string(), ", line ", number, ", has more cells than the header");
    cells.resize(headings_.size());
    Row& row = rows_.emplace_back(Row{number});
    for (const size_t place : places) row.cells.push_back(cells[place]);
  }
  for (const Row& row : rows_)
    for (const std::string& cell : row.cells)
      if (const char mark = mark_in(cell); mark != 0 && !may_mark_thousands(cell))
        (mark == ',' ? has_decimal_comma_ : has_decimal_point_) = true;
  is_semicolon_separated_ = separator == ';';
  if (!places.empty()) return;
  std::string names;
  for (const std::string& name : columns_) names += (names.empty() ? "'" : ", '") + name + "'";
  throw Error(path.string(), " has no header with the columns ", names);
}

double TextTable::number(int row, int column) const {
  std::string digits = cell(row, column);
  const auto unusable = [&](const char* why) {
    return Error(path_.string(), ", line ", rows_[row].line, ": '", cell(row, column), "' under '", columns_[column],
                 "' ", why);
  };
  const bool is_decimal = mark_in(digits) == '.'
                              ? !has_decimal_comma_
                              : !has_decimal_point_ && (has_decimal_comma_ || is_semicolon_separated_);
  if (!is_decimal && may_mark_thousands(digits))
    throw unusable("may mark decimals or thousands; write it with no mark for thousands, and as the other numbers are");
  std::replace(digits.begin(), digits.end(), ',', '.');
  double value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, problem] = std::from_chars(digits.data() + (digits.starts_with('+') ? 1 : 0), end, value);
  if (problem != std::errc() || stop != end || !std::isfinite(value)) throw unusable("is not a number");
  return value;
}

}  // namespace scanstain
