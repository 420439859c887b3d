#include "model/metrics.h"

#include <functional>
#include <map>

namespace scanstain {

RankingQuality ranking_quality(std::vector<ScoredCell> cells) {
  std::sort(cells.begin(), cells.end(), [](const auto& a, const auto& b) { return a.score > b.score; });
  double positives = 0, negatives = 0, ordered_pairs = 0, precision_sum = 0;
  for (size_t i = 0; i < cells.size();) {
    double tied_positives = 0, tied_negatives = 0;
    const double score = cells[i].score;
    do {
      (cells[i].positive ? tied_positives : tied_negatives) += 1;
    } while (++i < cells.size() && cells[i].score == score);
    ordered_pairs += tied_negatives * (positives + tied_positives / 2);
    positives += tied_positives;
    negatives += tied_negatives;
    precision_sum += tied_positives * positives / (positives + negatives);
  }
  if (positives == 0 || negatives == 0) return {NAN, NAN};
  return {ordered_pairs / (positives * negatives), precision_sum / positives};
}

double threshold_for_count(std::vector<double> scores, size_t count) {
  if (count == 0 || scores.empty()) return 2;
  if (count >= scores.size()) return 0;
  std::sort(scores.begin(), scores.end(), std::greater());
  return (scores[count - 1] + scores[count]) / 2;
}

void ObjectMatches::add(const Image<int>& found, const Image<int>& truth) {
  std::map<int, int> found_areas, true_areas;
  std::map<std::pair<int, int>, int> shared_areas;
  for (size_t i = 0; i < truth.pixels.size(); ++i) {
    const int a = found.pixels[i], b = truth.pixels[i];
    if (a != 0) ++found_areas[a];
    if (b != 0) ++true_areas[b];
    if (a != 0 && b != 0) ++shared_areas[{a, b}];
  }
  int pairs = 0;
  for (const auto& [labels, area] : shared_areas)
    pairs += 3 * area > found_areas[labels.first] + true_areas[labels.second] ? 1 : 0;
  matched += pairs;
  spurious += static_cast<int>(found_areas.size()) - pairs;
  missed += static_cast<int>(true_areas.size()) - pairs;
}

}  // namespace scanstain
