#pragma once

#include "common/thread_pool.h"
#include "sections/assignment.h"
#include "sections/point_index.h"

// Which structures on two roughly registered sections are the same ones.
namespace scanstain {

constexpr size_t kMostStructures = 2'000'000;
/// Of the other section's structures within the largest distance of one, the nearest so many are considered.
constexpr size_t kMostCandidates = 256;

enum class MatchMethod { kLocal, kPaper };

struct MatchSettings {
  double max_distance;
  MatchMethod method = MatchMethod::kLocal;
  int associations = 4;  ///< The paper's N.
};

/// For each point of the first section, its partner in the second, or kUnmatched.
using Matches = std::vector<int>;

/// Fits a smooth field of shifts, as stiff as the pairs bear out, and gives the likeliest pairs under it.
Matches match_locally(const std::vector<Spot>& a, const std::vector<Spot>& b, double max_distance, ThreadPool& pool);

/// Section 2.1 of the paper. Throws if a section has points, but too few for one to have N neighbours.
Matches match_as_paper(const std::vector<Spot>& a, const std::vector<Spot>& b, double max_distance, int associations,
                       ThreadPool& pool);

inline Matches match(const std::vector<Spot>& a, const std::vector<Spot>& b, const MatchSettings& settings,
                     ThreadPool& pool) {
  return settings.method == MatchMethod::kPaper
             ? match_as_paper(a, b, settings.max_distance, settings.associations, pool)
             : match_locally(a, b, settings.max_distance, pool);
}

/// Calls `visit(index, found)` for each of `count` points on the pool, with a list to use for searches.
template <class Visit>
void for_each_point(size_t count, ThreadPool& pool, const Visit& visit) {
  constexpr size_t kAtOnce = 512;
  pool.run(static_cast<int>((count + kAtOnce - 1) / kAtOnce), [&](int part, int) {
    std::vector<PointIndex::Found> found;
    for (size_t index = part * kAtOnce; index < std::min(count, (part + 1) * kAtOnce); ++index) visit(index, found);
  });
}

}  // namespace scanstain
