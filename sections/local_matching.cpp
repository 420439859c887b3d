// Two steps take turns: the likeliest pairs under a field of shifts, and the field that best predicts each pair from
// the others. The first field comes from votes among the shifts to all candidates.
#include <algorithm>
#include <array>
#include <numbers>
#include <numeric>
#include <span>
#include <utility>

#include "sections/matching.h"

namespace scanstain {
namespace {

using Found = std::vector<PointIndex::Found>;

constexpr size_t kNeighbours = 32, kVoters = 10, kOffers = 8, kFewPoints = 3000;
/// A field is fitted over so many neighbours or, for 0, is one shift for all.
constexpr std::array<size_t, 4> kStiffnesses{0, kNeighbours, 16, 8};

double median(std::vector<double> values) {
  std::nth_element(values.begin(), values.begin() + std::ssize(values) / 2, values.end());
  return values[values.size() / 2];
}

struct Field {
  std::vector<Spot> shifts;       // for each point of the first section
  std::vector<double> variances;  // of its partner's place, along one axis
  double paired_share = 0.7;
};

/// A weighted plane through shifts, by their offsets from where it is read.
class PlaneFit {
 public:
  void add(Spot offset, Spot shift, double weight) {
    const double x = offset.real(), y = offset.imag();
    sum_ += weight;
    mean_ += weight * offset;
    xx_ += weight * x * x;
    xy_ += weight * x * y;
    yy_ += weight * y * y;
    shift_ += weight * shift;
    by_x_ += weight * x * shift;
    by_y_ += weight * y * shift;
  }

  /// `ridge` holds the slopes back where the offsets hardly spread.
  Spot at_origin(double ridge, Spot otherwise) const {
    if (!(sum_ > 1e-6)) return otherwise;
    const double x = mean_.real() / sum_, y = mean_.imag() / sum_;
    const double xx = xx_ - sum_ * x * x + ridge, xy = xy_ - sum_ * x * y, yy = yy_ - sum_ * y * y + ridge;
    const Spot by_x = by_x_ - x * shift_, by_y = by_y_ - y * shift_;
    return shift_ / sum_ - (x * (yy * by_x - xy * by_y) + y * (xx * by_y - xy * by_x)) / (xx * yy - xy * xy);
  }

 private:
  double sum_ = 0, xx_ = 0, xy_ = 0, yy_ = 0;
  Spot mean_, shift_, by_x_, by_y_;
};

class Matcher {
 public:
  Matcher(const std::vector<Spot>& a, const std::vector<Spot>& b, double max_distance, ThreadPool& pool)
      : a_(a),
        b_(b),
        max_distance_(max_distance),
        pool_(pool),
        b_index_(b),
        count_(std::min(kNeighbours, a.size() - 1)) {
    const PointIndex a_index(a);
    neighbours_.resize(a.size() * count_);
    std::vector<double> areas(a.size());
    for_each_point(a.size(), pool, [&](size_t i, Found& found) {
      a_index.find(a[i], HUGE_VAL, count_ + 1, found);
      const auto own =
          std::find_if(found.begin(), found.end() - 1, [&](auto& one) { return one.index == static_cast<int>(i); });
      found.erase(own);
      std::transform(found.begin(), found.end(), neighbours_.data() + i * count_, [](auto& one) { return one.index; });
      const size_t rank = std::min<size_t>(count_, 6);
      areas[i] = rank > 0 ? std::numbers::pi * found[rank - 1].squared_distance / static_cast<double>(rank) : 0;
    });
    const double area =
        median(areas) * static_cast<double>(a.size()) / static_cast<double>(std::max(a.size(), b.size()));
    area_a_point_ = area > 0 ? area : max_distance * max_distance;
  }

  Matches solve() const {
    auto best = refine(voted_field(false));
    // Where places are noisy, ten voters are too few, but one shift for all may do.
    if (a_.size() <= kFewPoints)
      if (auto other = refine(voted_field(true)); other.first >= best.first) best = std::move(other);
    return std::move(best.second);
  }

 private:
  std::span<const int> neighbours(size_t i, size_t most) const {
    return {neighbours_.data() + i * count_, std::min(most, count_)};
  }

  /// The shifts from a point to each of its candidates.
  std::vector<Spot> candidate_shifts(size_t i, Found& found) const {
    b_index_.find(a_[i], max_distance_, kMostCandidates, found);
    std::vector<Spot> shifts;
    shifts.reserve(found.size());
    for (const auto& one : found) shifts.push_back(b_[one.index] - a_[i]);
    return shifts;
  }

  /// How well a point's best candidate agrees with `shift`, from 0 to 1.
  static double support(const std::vector<Spot>& shifts, Spot shift, double squared_tolerance) {
    double least = HUGE_VAL;
    for (const Spot& other : shifts) least = std::min(least, std::norm(other - shift));
    return 1 / (1 + least / squared_tolerance);
  }

  Field voted_field(bool is_one_shift) const {
    constexpr double kToleranceShare = 0.02, kStrain = 0.1, kSmallShiftBonus = 0.02;
    constexpr size_t kMostSharedVoters = 100;
    std::vector<std::vector<Spot>> candidates(a_.size());
    for_each_point(a_.size(), pool_, [&](size_t i, Found& found) { candidates[i] = candidate_shifts(i, found); });
    std::vector<int> everywhere;
    for (size_t i = 0; i < a_.size(); i += 1 + a_.size() / kMostSharedVoters) everywhere.push_back(static_cast<int>(i));

    const double squared_tolerance = std::min(kToleranceShare * area_a_point_, max_distance_ * max_distance_);
    // A vote costs the square of the candidates, so among many points only some hold one.
    const double usual_candidates = std::numbers::pi * max_distance_ * max_distance_ / area_a_point_;
    const auto step = static_cast<size_t>(a_.size() > kFewPoints ? std::clamp(usual_candidates / 8, 1.0, 8.0) : 1);
    std::vector<std::pair<double, Spot>> winners(a_.size());
    for_each_point(is_one_shift ? everywhere.size() : a_.size(), pool_, [&](size_t place, Found&) {
      const size_t i = is_one_shift ? everywhere[place] : place;
      if (i % step != 0) return;
      for (const Spot& shift : candidates[i]) {
        double votes = 1 - kSmallShiftBonus * std::norm(shift) / (max_distance_ * max_distance_);
        for (const int j : is_one_shift ? std::span<const int>(everywhere) : neighbours(i, kVoters))
          votes += support(candidates[j], shift,
                           squared_tolerance + (is_one_shift ? 0 : kStrain * kStrain * std::norm(a_[j] - a_[i])));
        if (votes > winners[i].first) winners[i] = {votes, shift};
      }
    });

    Field field{std::vector<Spot>(a_.size()), std::vector(a_.size(), squared_tolerance)};
    if (is_one_shift) {
      const auto by_votes = [](const auto& one, const auto& other) { return one.first < other.first; };
      field.shifts.assign(a_.size(), std::max_element(winners.begin(), winners.end(), by_votes)->second);
      return field;
    }
    // A point with no partner votes at random, so each takes the nearby winner that most others agree with.
    for_each_point(a_.size(), pool_, [&](size_t i, Found&) {
      double most = 0;
      const auto consider = [&](size_t j) {
        if (winners[j].first == 0) return;
        double agreement = 1e-9;
        for (const int k : neighbours(i, kVoters * step))
          agreement +=
              winners[k].first / (1 + std::norm(winners[k].second - winners[j].second) / (2 * squared_tolerance));
        agreement /= 1 + 0.1 * std::norm(a_[j] - a_[i]) / area_a_point_;
        if (agreement <= most) return;
        most = agreement;
        field.shifts[i] = winners[j].second;
      };
      consider(i);
      for (const int j : neighbours(i, kVoters * step)) consider(j);
    });
    return field;
  }

  /// The log of how much likelier two points are to be a pair than to be unpaired. Misses follow Student's t, since a
  /// structure's centre sometimes moves far between sections.
  double gain(double squared_miss, double variance, double paired_share) const {
    constexpr double kFreedom = 12;
    const double unpaired = 1 - paired_share;
    return std::log(paired_share * area_a_point_ / (2 * std::numbers::pi * variance * unpaired * unpaired)) -
           (kFreedom / 2 + 1) * std::log1p(squared_miss / (kFreedom * variance));
  }

  /// With the log-likelihood of all the points, but for a constant. A pair must gain more than `doubt`.
  std::pair<double, Matches> assign(const Field& field, double doubt = 0) const {
    constexpr double kFarthestSigmas = 12;
    std::vector<std::vector<Offer>> offers(a_.size());
    for_each_point(a_.size(), pool_, [&](size_t i, Found& found) {
      b_index_.find(a_[i] + field.shifts[i], kFarthestSigmas * std::sqrt(field.variances[i]), kOffers, found);
      for (const auto& one : found) {
        const double worth = gain(one.squared_distance, field.variances[i], field.paired_share) - doubt;
        if (!(worth > 0)) break;
        if (std::norm(b_[one.index] - a_[i]) <= max_distance_ * max_distance_) offers[i].push_back({one.index, worth});
      }
    });
    Matches matches = best_assignment(offers, static_cast<int>(b_.size()));
    double likelihood = static_cast<double>(a_.size() + b_.size()) * std::log(1 - field.paired_share);
    for (size_t i = 0; i < a_.size(); ++i)
      for (const Offer& offer : offers[i]) likelihood += offer.column == matches[i] ? offer.gain : 0;
    return {likelihood, std::move(matches)};
  }

  /// Each point's shift as its neighbours predict it, without its own pair.
  std::vector<Spot> predict(const std::vector<Spot>& shifts, const std::vector<double>& weights,
                            size_t stiffness) const {
    const Spot mean = std::inner_product(weights.begin(), weights.end(), shifts.begin(), Spot()) /
                      std::accumulate(weights.begin(), weights.end(), 0.0);
    std::vector<Spot> predicted(a_.size(), mean);
    if (stiffness == 0) return predicted;
    for_each_point(a_.size(), pool_, [&](size_t i, Found&) {
      const std::span<const int> near = neighbours(i, stiffness);
      const double squared_reach = 1.2 * std::norm(a_[near.back()] - a_[i]) + 1e-9 * area_a_point_;
      PlaneFit fit;
      for (const int j : near) {
        const double closeness = 1 - std::norm(a_[j] - a_[i]) / squared_reach;
        fit.add(a_[j] - a_[i], shifts[j], weights[j] * closeness * closeness);
      }
      predicted[i] = fit.at_origin(0.05 * area_a_point_, mean);
    });
    return predicted;
  }

  /// Returns false if there are no pairs to go by.
  bool refit(Field& field, const Matches& matches) const {
    constexpr double kLeastVarianceShare = 1e-4, kMostPairedShare = 0.97, kBendingMustGain = 0.85;
    std::vector<Spot> shifts(a_.size());
    std::vector<double> weights(a_.size());
    std::vector<size_t> paired;
    for (size_t i = 0; i < a_.size(); ++i) {
      if (matches[i] == kUnmatched) continue;
      paired.push_back(i);
      shifts[i] = b_[matches[i]] - a_[i];
      weights[i] = 1 / (1 + std::norm(shifts[i] - field.shifts[i]) / (8 * field.variances[i]));
    }
    if (paired.empty()) return false;

    double variance = HUGE_VAL;
    for (const size_t stiffness : kStiffnesses) {
      if (stiffness > 0 && paired.size() < 6) break;
      std::vector<Spot> predicted = predict(shifts, weights, stiffness);
      std::vector<double> misses;
      misses.reserve(paired.size());
      for (const size_t i : paired) misses.push_back(std::norm(shifts[i] - predicted[i]));
      const double cap = 8 * median(misses);
      double sum = 0;
      for (const double miss : misses) sum += std::min(miss, cap);
      // With few pairs, the prior of a tenth of the spacing counts as one more.
      const double own = (sum / 2 + 0.01 * area_a_point_) / static_cast<double>(paired.size());
      if (own >= variance * kBendingMustGain) continue;
      variance = own;
      field.shifts = std::move(predicted);
    }
    variance = std::max(variance, kLeastVarianceShare * area_a_point_);
    // Where the neighbours miss by much, a point may miss by more.
    for_each_point(a_.size(), pool_, [&](size_t i, Found&) {
      constexpr double kPriorPairs = 6;
      double sum = kPriorPairs * variance, pairs = kPriorPairs;
      for (const int j : neighbours(i, 8)) {
        sum += matches[j] == kUnmatched ? variance : std::norm(shifts[j] - field.shifts[j]) / 2;
        ++pairs;
      }
      field.variances[i] = std::max(variance, sum / pairs);
    });
    field.paired_share = std::clamp(
        2.0 * static_cast<double>(paired.size()) / static_cast<double>(a_.size() + b_.size()), 0.2, kMostPairedShare);
    return true;
  }

  std::pair<double, Matches> refine(Field field) const {
    constexpr int kMostRounds = 12;
    constexpr double kDoubt = 1.5;
    auto result = assign(field);
    for (int round = 0; round < kMostRounds && refit(field, result.second); ++round) {
      const Matches before = std::exchange(result, assign(field)).second;
      const size_t changed = std::inner_product(before.begin(), before.end(), result.second.begin(), size_t{0},
                                                std::plus(), std::not_equal_to());
      if (round > 0 && changed <= a_.size() / 2000) break;
    }
    // A wrong pair does more harm than a missing one.
    return {result.first, assign(field, kDoubt).second};
  }

  const std::vector<Spot>&a_, &b_;
  const double max_distance_;
  ThreadPool& pool_;
  const PointIndex b_index_;
  const size_t count_;           // of each point's neighbours
  std::vector<int> neighbours_;  // the nearest first
  double area_a_point_;
};

}  // namespace

Matches match_locally(const std::vector<Spot>& a, const std::vector<Spot>& b, double max_distance, ThreadPool& pool) {
  if (a.empty() || b.empty()) return Matches(a.size(), kUnmatched);
  // In order of place, neighbours share the processor's cache.
  const std::vector<int> order = PointIndex(a).order();
  std::vector<Spot> sorted;
  sorted.reserve(a.size());
  for (const int index : order) sorted.push_back(a[index]);
  const Matches found = Matcher(sorted, b, max_distance, pool).solve();
  Matches matches(a.size());
  for (size_t i = 0; i < a.size(); ++i) matches[order[i]] = found[i];
  return matches;
}

}  // namespace scanstain
