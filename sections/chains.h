#pragma once

#include "common/file.h"
#include "sections/match_score.h"
#include "sections/rotation_search.h"

// Matches through a stack of sections.
namespace scanstain {

constexpr size_t kMostSections = 26;

/// Sections are called a, b, c and so on.
inline std::string section_letter(size_t section) { return {static_cast<char>('a' + section)}; }

/// One structure's index on each section.
using Chain = std::vector<int>;

struct Links {
  std::vector<size_t> counts;  ///< Of each section's structures.
  std::vector<Matches> next;   ///< From each section but the last to the one after it.

  /// Those that run through every section, in the first one's order.
  std::vector<Chain> chains() const;
  /// For each section but the last, its matches to the next against the truth's.
  std::vector<MatchScore> scores(const Links& truth) const;
};

/// `to_next` takes each section's points roughly onto the next one's.
Links link_sections(const std::vector<std::vector<Spot>>& points, const std::vector<Affine>& to_next,
                    const MatchSettings& settings, ThreadPool& pool);

/// A table with a column for each section's letter, and a row of indices for each structure. A cell is empty where the
/// structure is absent.
Links read_links(const Path& path, const std::vector<size_t>& counts);

/// The 2 x 3 matrix that takes (x, y, 1) through the map, and back from a file that has it under "matrix".
Json matrix_json(const Affine& map);
Affine read_matrix(const Path& path);

}  // namespace scanstain
