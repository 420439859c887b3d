#include "sections/synthetic_matching.h"

#include "common/numeric.h"

namespace scanstain {

MatchScore score_synthetic(const SyntheticSections& sections, const MatchSettings& settings, ThreadPool& pool) {
  MatchScore score;
  for (int repeat = 0; repeat < sections.repeats; ++repeat) {
    Random random(sections.seed, repeat);
    const auto anywhere = [&] { return sections.side * Spot{random.uniform(0, 1), random.uniform(0, 1)}; };
    std::vector<Spot> a, b;
    Matches truth;
    for (int i = 0; i < sections.points; ++i) {
      const double length = sections.shift_sigma * std::sqrt(-2 * std::log(1 - random.uniform(0, 1)));  // Box-Muller
      a.push_back(anywhere());
      b.push_back(a.back() + std::polar<double>(length, random.uniform(0, 2 * kPi)));
      truth.push_back(i);
    }
    for (int i = 0; i < round_int(sections.unpaired_share * sections.points); ++i) {
      a.push_back(anywhere());
      b.push_back(anywhere());
      truth.push_back(kUnmatched);
    }
    score.add(match(a, b, settings, pool), truth, b.size());
  }
  return score;
}

}  // namespace scanstain
