#include "io/cell_tables.h"

#include <array>
#include <charconv>

namespace scanstain {
namespace {

/// Appends text and numbers; a slide has a hundred million of the latter, too many for streams.
struct Line {
  std::string text;

  Line& operator<<(std::string_view words) {
    text += words;
    return *this;
  }
  Line& operator<<(int64_t whole) {
    std::array<char, 20> digits{};
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), whole).ptr);
    return *this;
  }
  /// With two decimals.
  Line& operator<<(double value) {
    if (value < 0) return *this << "-" << -value;
    const auto hundredths = static_cast<int64_t>(value * 100 + 0.5);  // NOLINT(bugprone-incorrect-roundings)
    const std::array<char, 3> tail{'.', static_cast<char>('0' + hundredths / 10 % 10),
                                   static_cast<char>('0' + hundredths % 10)};
    return *this << hundredths / 100 << std::string_view(tail.data(), tail.size());
  }
  /// With four decimals, since most cells' are tiny and yet add up.
  Line& probability(double value) {
    if (std::isnan(value)) return *this << "NaN";
    const size_t start = text.size();
    *this << static_cast<int64_t>(std::llround((value + 1) * 10000));
    --text[start];
    text.insert(start + 1, 1, '.');
    return *this;
  }
};

std::string_view classification(const Cell& cell) {
  return cell.cd8_positive   ? R"({"name":"CD3+ CD8+","color":[255,255,255]})"
         : cell.cd3_positive ? R"({"name":"CD3+","color":[255,176,0]})"
                             : R"({"name":"Other","color":[90,120,200]})";
}

}  // namespace

std::string csv_rows(std::span<const Cell> cells) {
  Line out;
  for (const Cell& cell : cells) {
    out << cell.id << "," << cell.nuclear << "," << cell.cd3 << "," << cell.cd8 << "," << cell.centroid.x << ","
        << cell.centroid.y << "," << cell.area_px << (cell.cd3_positive ? ",1" : ",0")
        << (cell.cd8_positive ? ",1," : ",0,");
    out.probability(cell.cd3_probability) << ",";
    out.probability(cell.cd8_probability) << "\n";
  }
  return std::move(out.text);
}

std::string geojson_features(std::span<const Cell> cells) {
  Line out;
  for (const Cell& cell : cells) {
    out << ",\n"
        << R"({"type":"Feature","geometry":{"type":"Polygon","coordinates":[[)";
    for (const auto& [x, y] : cell.outline) out << "[" << x << "," << y << "],";
    out << "[" << cell.outline.front().x << "," << cell.outline.front().y
        << R"(]]]},"properties":{"objectType":"detection","classification":)" << classification(cell)
        << R"(,"measurements":{"CellID":)" << cell.id << R"(,"nuclear":)" << cell.nuclear << R"(,"virtual_CD3":)"
        << cell.cd3 << R"(,"virtual_CD8":)" << cell.cd8;
    if (!std::isnan(cell.cd3_probability)) {
      (out << R"(,"CD3_probability":)").probability(cell.cd3_probability);
      (out << R"(,"CD8_probability":)").probability(cell.cd8_probability);
    }
    out << "}}}";
  }
  return std::move(out.text);
}

}  // namespace scanstain
