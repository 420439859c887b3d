#include "io/cell_lookup.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <optional>

#include "common/error.h"
#include "io/slide.h"

namespace scanstain {
namespace {

constexpr size_t kLongestFeatureBytes = 2 << 10, kBlockBytes = 64 << 10;

/// The first in the text.
std::optional<int64_t> cell_id_in(std::string_view features) {
  constexpr std::string_view kKey = R"("CellID":)";
  const size_t key = features.find(kKey);
  int64_t id = 0;
  if (key == std::string_view::npos ||
      std::from_chars(features.begin() + key + kKey.size(), features.end(), id).ptr == features.end())
    return std::nullopt;
  return id;
}

}  // namespace

void visit_csv_cells(const Path& csv, const std::function<void(const Cell&)>& visit) {
  std::ifstream file(csv);
  std::string line;
  const auto changed = [&] { return Error(csv.string(), " is missing, or is not as scanstain wrote it"); };
  if (!std::getline(file, line) || !line.starts_with(kCsvHeader.substr(0, kCsvHeader.find(",CD3_probability"))))
    throw changed();
  for (Cell cell; std::getline(file, line); visit(cell)) {
    std::array<double, 9> values{};
    const char *next = line.data(), *end = next + line.size();
    for (double& value : values) {
      if (next >= end || std::from_chars(next, end, value).ec != std::errc() || !(std::abs(value) < 1e15))
        throw changed();
      next = std::find(next, end, ',') + 1;
    }
    if (std::min({values[4], values[5], values[6]}) < 0 || std::max(values[4], values[5]) > kMaxSidePx) throw changed();
    cell = {.id = static_cast<int64_t>(values[0]),
            .centroid = {values[4], values[5]},
            .area_px = values[6],
            .cd3_positive = values[7] != 0,
            .cd8_positive = values[8] != 0};
  }
}

std::string find_geojson_features(const File& geojson, std::span<const int64_t> ids) {
  const auto read = [&](uint64_t offset, size_t bytes) {
    return geojson.read(offset, std::min<uint64_t>(bytes, geojson.size_bytes() - offset));
  };
  std::string features;
  uint64_t low = 0;
  for (auto wanted = ids.begin(); wanted != ids.end();) {
    for (uint64_t high = geojson.size_bytes(); high - low > kBlockBytes / 4;) {
      const uint64_t middle = low + (high - low) / 2;
      (cell_id_in(read(middle, kLongestFeatureBytes)).value_or(INT64_MAX) < *wanted ? low : high) = middle;
    }
    const std::string block = read(low, kBlockBytes);
    const auto first = wanted;
    for (size_t start = block.find('\n'), end = 0; wanted != ids.end() && start != std::string::npos; start = end) {
      if (end = block.find('\n', start + 1); end == std::string::npos) break;
      const std::string_view line =
          std::string_view(block).substr(start, end - start - (block[end - 1] == ',' ? 1 : 0));
      for (const int64_t id = cell_id_in(line).value_or(0); wanted != ids.end() && *wanted <= id; ++wanted)
        if (*wanted == id) (features += ',') += line;
    }
    if (wanted == first) ++wanted;
  }
  return features;
}

}  // namespace scanstain
