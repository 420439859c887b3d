#include <algorithm>
#include <numbers>
#include <numeric>

#include "common/error.h"
#include "common/quantile.h"
#include "sections/matching.h"

namespace scanstain {
namespace {

constexpr size_t kMostNeighbours = 64;

struct Graph {
  const std::vector<Spot>& points;
  PointIndex index{points};
  std::vector<std::vector<Spot>> neighbours{points.size()};
};

/// The paper's d_sub, within which "most", here nine tenths, of the points have N + 1 neighbours.
double subgraph_radius(const Graph& a, const Graph& b, int associations) {
  std::vector<double> reaches;
  std::vector<PointIndex::Found> found;
  for (const Graph* graph : {&a, &b}) {
    for (const Spot& point : graph->points) {
      graph->index.find(point, HUGE_VAL, associations + 2, found);
      reaches.push_back(found.back().squared_distance);
    }
  }
  return std::sqrt(quantile(reaches, 0.9)) * (1 + 1e-12);
}

void connect(Graph& graph, double radius, ThreadPool& pool) {
  for_each_point(graph.points.size(), pool, [&](size_t index, std::vector<PointIndex::Found>& found) {
    graph.index.find(graph.points[index], radius, kMostNeighbours + 1, found);
    for (const PointIndex::Found& other : found)
      if (other.squared_distance > 0) graph.neighbours[index].push_back(graph.points[other.index]);
  });
}

/// Equations 3 and 4. The angle between a neighbour of g and one of h is taken with g laid on h.
double match_energy(const Graph& from, size_t g, const Graph& to, int h, int associations) {
  if (std::ssize(from.neighbours[g]) < associations) return HUGE_VAL;
  thread_local std::vector<double> energies;
  energies.clear();
  for (const Spot& own : from.neighbours[g]) {
    const double length = std::sqrt(std::norm(own - from.points[g]));
    double least = HUGE_VAL;
    for (const Spot& other : to.neighbours[h]) {
      const double stretch = std::abs(length - std::sqrt(std::norm(other - to.points[h]))) / length;
      if (stretch >= least) continue;
      const double angle = std::abs(std::arg((own - from.points[g]) * std::conj(other - to.points[h])));
      least = std::min(least, angle / (std::numbers::pi / 2) + stretch);
    }
    energies.push_back(least);
  }
  std::partial_sort(energies.begin(), energies.begin() + associations, energies.end());
  return std::accumulate(energies.begin(), energies.begin() + associations, 0.0);
}

/// Equation 2. Of several points that choose the same one, that with the lowest energy keeps it.
Matches match_one_way(const Graph& from, const Graph& to, double max_distance, int associations, ThreadPool& pool) {
  Matches chosen(from.points.size(), kUnmatched), owners(to.points.size(), kUnmatched);
  std::vector<double> energies(chosen.size(), HUGE_VAL);
  for_each_point(chosen.size(), pool, [&](size_t g, std::vector<PointIndex::Found>& found) {
    to.index.find(from.points[g], max_distance, kMostCandidates, found);
    for (const PointIndex::Found& h : found) {
      if (const double energy = match_energy(from, g, to, h.index, associations); energy < energies[g]) {
        energies[g] = energy;
        chosen[g] = h.index;
      }
    }
  });
  for (int g = 0; g < std::ssize(chosen); ++g)
    if (chosen[g] != kUnmatched && (owners[chosen[g]] == kUnmatched || energies[g] < energies[owners[chosen[g]]]))
      owners[chosen[g]] = g;
  for (int g = 0; g < std::ssize(chosen); ++g)
    if (chosen[g] != kUnmatched && owners[chosen[g]] != g) chosen[g] = kUnmatched;
  return chosen;
}

}  // namespace

Matches match_as_paper(const std::vector<Spot>& a, const std::vector<Spot>& b, double max_distance, int associations,
                       ThreadPool& pool) {
  if (a.empty() || b.empty()) return Matches(a.size(), kUnmatched);
  if (std::min(std::ssize(a), std::ssize(b)) <= associations)
    throw Error("a section has only ", std::min(a.size(), b.size()), " structure(s), too few for ", associations,
                " neighbours each; lower --neighbours, or use --method local");
  Graph first{a}, second{b};
  const double radius = subgraph_radius(first, second, associations);
  for (Graph* graph : {&first, &second}) connect(*graph, radius, pool);
  Matches forth = match_one_way(first, second, max_distance, associations, pool);
  const Matches back = match_one_way(second, first, max_distance, associations, pool);
  for (int g = 0; g < std::ssize(forth); ++g)
    if (forth[g] != kUnmatched && back[forth[g]] != g) forth[g] = kUnmatched;
  return forth;
}

}  // namespace scanstain
