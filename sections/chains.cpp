#include "sections/chains.h"

#include "io/text_table.h"

namespace scanstain {

std::vector<Chain> Links::chains() const {
  std::vector<Chain> whole;
  for (int first = 0; first < static_cast<int>(counts.front()); ++first) {
    Chain chain{first};
    for (size_t section = 0; section < next.size() && chain.back() != kUnmatched; ++section)
      chain.push_back(next[section][chain.back()]);
    if (chain.back() != kUnmatched) whole.push_back(std::move(chain));
  }
  return whole;
}

std::vector<MatchScore> Links::scores(const Links& truth) const {
  std::vector<MatchScore> all(next.size());
  for (size_t i = 0; i < next.size(); ++i) all[i].add(next[i], truth.next[i], counts[i + 1]);
  return all;
}

Links link_sections(const std::vector<std::vector<Spot>>& points, const std::vector<Affine>& to_next,
                    const MatchSettings& settings, ThreadPool& pool) {
  Links links;
  for (const std::vector<Spot>& own : points) links.counts.push_back(own.size());
  for (size_t i = 0; i + 1 < points.size(); ++i) {
    std::vector<Spot> moved(points[i].size());
    std::transform(points[i].begin(), points[i].end(), moved.begin(), to_next[i]);
    links.next.push_back(match(moved, points[i + 1], settings, pool));
  }
  return links;
}

Links read_links(const Path& path, const std::vector<size_t>& counts) {
  Links links{counts};
  std::vector<std::string> letters;
  std::vector<std::vector<bool>> is_taken;
  for (const size_t count : counts) {
    if (letters.size() + 1 < counts.size()) links.next.emplace_back(count, kUnmatched);
    letters.push_back(section_letter(letters.size()));
    is_taken.emplace_back(count);
  }
  const TextTable table(path, letters);
  for (int row = 0; row < table.row_count(); ++row) {
    for (int section = 0, before = kUnmatched; section < std::ssize(counts); ++section) {
      if (table.cell(row, section).empty()) {
        before = kUnmatched;
        continue;
      }
      const double number = table.number(row, section);
      if (number < 0 || number >= static_cast<double>(counts[section]) || number != std::floor(number))
        throw Error(path.string(), ": ", number, " is not one of section ", letters[section], "'s ", counts[section],
                    " rows, counted from 0");
      const int index = static_cast<int>(number);
      if (is_taken[section][index]) throw Error(path.string(), " has ", index, " twice under '", letters[section], "'");
      is_taken[section][index] = true;
      if (before != kUnmatched) links.next[section - 1][before] = index;
      before = index;
    }
  }
  return links;
}

Json matrix_json(const Affine& map) {
  const Spot x = map.turn + map.flip, y = (map.turn - map.flip) * Spot(0, 1);
  return {{x.real(), y.real(), map.shift.real()}, {x.imag(), y.imag(), map.shift.imag()}};
}

Affine read_matrix(const Path& path) try {
  const Json rows = parse_json(read_small_file(path, 1 << 20)).at("matrix");
  const auto column = [&](size_t index) {
    const Spot value(rows.at(0).at(index).get<double>(), rows.at(1).at(index).get<double>());
    if (!(std::abs(value) <= 1e9)) throw Error(path.string(), " has a matrix with a value above 1e9");
    return value;
  };
  const Spot turned = column(1) * Spot(0, -1);
  return {(column(0) + turned) / 2.0, (column(0) - turned) / 2.0, column(2)};
} catch (const Json::exception& error) {
  throw Error(path.string(), " is not what scanstain sections register prints (", error.what(), ")");
}

}  // namespace scanstain
