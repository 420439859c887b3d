#include "sections/match_score.h"

#include <algorithm>

namespace scanstain {

void MatchScore::add(const Matches& found, const Matches& truth, size_t second_count) {
  std::vector<bool> is_alone(second_count, true);
  for (size_t i = 0; i < truth.size(); ++i) {
    for (const int partner : {found[i], truth[i]})
      if (partner != kUnmatched) is_alone[partner] = false;
    if (found[i] == truth[i]) {
      ++(truth[i] == kUnmatched ? left_alone : right);
      continue;
    }
    if (found[i] != kUnmatched) ++wrong;
    if (truth[i] != kUnmatched) ++missed;
  }
  left_alone += std::count(is_alone.begin(), is_alone.end(), true);
}

Json MatchScore::json() const {
  const auto share = [](int64_t part, int64_t rest) {
    return part + rest > 0 ? Json(static_cast<double>(part) / static_cast<double>(part + rest)) : Json();
  };
  return {{"sensitivity", share(right, missed)},
          {"precision", share(right, wrong)},
          {"specificity", share(left_alone, wrong)},
          {"npv", share(left_alone, missed)},
          {"tp", right},
          {"fp", wrong},
          {"fn", missed},
          {"tn", left_alone}};
}

}  // namespace scanstain
