#include "sections/synthetic_matching.h"

#include <set>

#include "common/numeric.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

double best_by_trying_all(const std::vector<std::vector<Offer>>& rows, size_t row, uint32_t taken) {
  if (row == rows.size()) return 0;
  double best = best_by_trying_all(rows, row + 1, taken);
  for (const Offer& offer : rows[row])
    if ((taken >> offer.column & 1) == 0)
      best = std::max(best, offer.gain + best_by_trying_all(rows, row + 1, taken | 1U << offer.column));
  return best;
}

std::vector<Spot> scattered(Random& random, int count, float side) {
  std::vector<Spot> points(count);
  for (Spot& point : points) point = {std::round(random.uniform(0, side)), std::round(random.uniform(0, side))};
  return points;
}

}  // namespace

TEST_CASE("the assignment gains as much as any can", "[sections]") {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<std::vector<Offer>> rows(1 + random.below(7));
    for (std::vector<Offer>& offers : rows)
      for (int column = 0; column < 6; ++column)
        if (random.chance(0.5F)) offers.push_back({column, 1.0 + random.below(9)});
    const std::vector<int> chosen = best_assignment(rows, 6);
    std::set<int> columns;
    double gained = 0;
    for (size_t row = 0; row < rows.size(); ++row)
      for (const Offer& offer : rows[row])
        if (offer.column == chosen[row] && columns.insert(offer.column).second) gained += offer.gain;
    REQUIRE(gained == best_by_trying_all(rows, 0, 0));
  }
}

TEST_CASE("the index finds what a search of every point does", "[sections]") {
  Random random(2);
  for (int trial = 0; trial < 100; ++trial) {
    const std::vector<Spot> points = scattered(random, random.below(300), random.log_uniform(1, 1000));
    const Spot centre = scattered(random, 1, 100).front();
    const double radius = random.log_uniform(1, 1000);
    std::vector<double> expected, distances;
    for (const Spot& point : points)
      if (std::norm(point - centre) <= radius * radius) expected.push_back(std::norm(point - centre));
    std::sort(expected.begin(), expected.end());
    expected.resize(std::min<size_t>(expected.size(), 9));
    std::vector<PointIndex::Found> found;
    PointIndex(points).find(centre, radius, 9, found);
    distances.reserve(found.size());
    for (const PointIndex::Found& one : found) distances.push_back(std::norm(points[one.index] - centre));
    REQUIRE(distances == expected);
  }
}

TEST_CASE("pairs are one to one and within the distance, even among few or equal points", "[sections]") {
  ThreadPool pool(2);
  Random random(3);
  for (int trial = 0; trial < 200; ++trial) {
    const float side = random.log_uniform(0.1F, 300);
    const std::vector<Spot> a = scattered(random, random.below(40), side),
                            b = scattered(random, random.below(40), side);
    const MatchSettings settings{random.log_uniform(0.5F, 1000), std::min(a.size(), b.size()) > 4 && trial % 2 == 0
                                                                     ? MatchMethod::kPaper
                                                                     : MatchMethod::kLocal};
    const Matches matches = match(a, b, settings, pool);
    REQUIRE(matches.size() == a.size());
    std::set<int> taken;
    for (size_t i = 0; i < a.size(); ++i)
      REQUIRE((matches[i] == kUnmatched ||
               (taken.insert(matches[i]).second && std::abs(b.at(matches[i]) - a[i]) <= settings.max_distance)));
  }
  CHECK(match({{0, 0}}, {{90, 0}, {3, 4}}, {10}, pool) == Matches{1});
  CHECK(match({{0, 0}, {100, 0}}, {{130, 40}, {30, 40}}, {60}, pool) == Matches{1, 0});
  CHECK_THROWS_WITH(match({{0, 0}}, {{3, 4}}, {10, MatchMethod::kPaper}, pool), MENTIONS("too few"));
}

TEST_CASE("both methods reach their figures on the paper's synthetic sections", "[sections]") {
  struct Case {
    double shift, unpaired, paper_sensitivity, sensitivity, precision;
  };
  ThreadPool pool(1);
  for (const Case& one :
       {Case{5, 0, 0.77, 0.96, 0.97}, Case{11, 0, 0.37, 0.85, 0.86}, Case{3, 0.5, 0.69, 0.95, 0.94}}) {
    const SyntheticSections sections{.shift_sigma = one.shift, .unpaired_share = one.unpaired};
    const Json local = score_synthetic(sections, {80}, pool).json();
    CHECK(local["sensitivity"].get<double>() >= one.sensitivity);
    CHECK(local["precision"].get<double>() >= one.precision);
    CHECK(score_synthetic(sections, {80, MatchMethod::kPaper, 3}, pool).json()["sensitivity"].get<double>() ==
          Approx(one.paper_sensitivity).margin(0.04));
  }
}

TEST_CASE("scores count pairs, and points that are rightly left alone", "[sections]") {
  MatchScore score;
  score.add({0, 2, kUnmatched, kUnmatched, 4}, {0, 1, 3, kUnmatched, kUnmatched}, 6);
  CHECK(std::tie(score.right, score.wrong, score.missed, score.left_alone) ==
        std::tuple<int64_t, int64_t, int64_t, int64_t>(1, 2, 2, 2));
  CHECK(score.json()["specificity"] == 0.5);
  CHECK(MatchScore().json()["precision"].is_null());
}

}  // namespace scanstain::testing
