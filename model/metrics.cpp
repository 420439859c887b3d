#include "model/metrics.h"

#include <array>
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
  std::sort(scores.begin(), scores.end(), std::greater());
  if (count < scores.size()) {
    const auto [first, end] = std::equal_range(scores.begin(), scores.end(), scores[count], std::greater());
    const size_t without = first - scores.begin(), with = end - scores.begin();
    count = count - without <= with - count ? without : with;
  }
  if (count == 0 || scores.empty()) return 2;
  if (count >= scores.size()) return 0;
  return (scores[count - 1] + scores[count]) / 2;
}

double masked_intensity_ratio(const ImageF& image, const Image<uint8_t>& mask) {
  std::array<double, 2> sums{}, counts{};
  for (size_t i = 0; i < image.pixels.size(); ++i) {
    sums[mask.pixels[i] != 0 ? 1 : 0] += image.pixels[i];
    counts[mask.pixels[i] != 0 ? 1 : 0] += 1;
  }
  if (counts[1] == 0) return NAN;
  return sums[0] == 0 ? 0 : sums[1] / counts[1] / (sums[0] / counts[0]);
}

double peak_signal_to_noise_db(const ImageF& a, const ImageF& b) {
  double squares = 0;
  for (size_t i = 0; i < a.pixels.size(); ++i) squares += std::pow(static_cast<double>(a.pixels[i]) - b.pixels[i], 2);
  return 10 * std::log10(static_cast<double>(a.pixels.size()) / squares);
}

void PairSums::add(const PairSums& more, double times) {
  *this = {count + times * more.count, a + times * more.a,   b + times * more.b,
           aa + times * more.aa,       bb + times * more.bb, ab + times * more.ab};
}

double PairSums::pearson() const {
  const double spread_a = aa - a * a / count, spread_b = bb - b * b / count;
  if (!(spread_a > 1e-9 * aa && spread_b > 1e-9 * bb)) return NAN;
  return (ab - a * b / count) / std::sqrt(spread_a * spread_b);
}

double structural_similarity(const ImageF& a, const ImageF& b) {
  constexpr int kSide = 7;
  constexpr double kPixels = kSide * kSide, kMeanFloor = 0.01 * 0.01, kVarianceFloor = 0.03 * 0.03;
  const Rect& rect = a.rect;
  const auto pixel = [&](int x, int y) {
    PairSums sums;
    sums.add(a.at(rect.x + x, rect.y + y), b.at(rect.x + x, rect.y + y));
    return sums;
  };
  std::vector<PairSums> columns(rect.width);
  double total = 0, windows = 0;
  for (int y = 0; y < rect.height; ++y) {
    PairSums w;
    for (int x = 0; x < rect.width; ++x) {
      columns[x].add(pixel(x, y));
      if (y >= kSide) columns[x].add(pixel(x, y - kSide), -1);
      w.add(columns[x]);
      if (x >= kSide) w.add(columns[x - kSide], -1);
      if (x < kSide - 1 || y < kSide - 1) continue;
      const double means = w.a * w.b / kPixels, mean_squares = (w.a * w.a + w.b * w.b) / kPixels;
      total +=
          (2 * means / kPixels + kMeanFloor) * (2 * (w.ab - means) / (kPixels - 1) + kVarianceFloor) /
          ((mean_squares / kPixels + kMeanFloor) * ((w.aa + w.bb - mean_squares) / (kPixels - 1) + kVarianceFloor));
      windows += 1;
    }
  }
  return total / windows;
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
