#include "sections/assignment.h"

#include <cmath>
#include <queue>
#include <utility>

namespace scanstain {

// Shortest augmenting paths with prices on the columns. Row r has a private column, `columns + r`, that gains nothing.
std::vector<int> best_assignment(const std::vector<std::vector<Offer>>& rows, int columns) {
  struct Column {
    double price = 0, distance = HUGE_VAL, gain_from_row = 0;
    int owner = kUnmatched, from_row = 0;
    bool is_settled = false;
  };
  std::vector<Column> all(columns + rows.size());
  std::vector<Offer> held(rows.size(), {kUnmatched, 0});
  std::vector<int> touched;
  for (int start = 0; start < std::ssize(rows); ++start) {
    using Step = std::pair<double, int>;
    std::priority_queue<Step, std::vector<Step>, std::greater<>> queue;
    const auto reach = [&](int row, double so_far, const Offer& offer) {
      Column& column = all[offer.column];
      const double distance = so_far + column.price - offer.gain;
      if (column.is_settled || distance >= column.distance) return;
      if (std::exchange(column.distance, distance) == HUGE_VAL) touched.push_back(offer.column);
      column.from_row = row;
      column.gain_from_row = offer.gain;
      queue.emplace(distance, offer.column);
    };
    int end = kUnmatched;
    double so_far = 0;
    for (int row = start; row != kUnmatched; row = all[end].owner) {
      if (row != start) so_far = all[end].distance + held[row].gain - all[end].price;
      reach(row, so_far, {columns + row, 0});
      for (const Offer& offer : rows[row]) reach(row, so_far, offer);
      while (all[queue.top().second].is_settled) queue.pop();
      end = queue.top().second;
      all[end].is_settled = true;
    }
    const double length = all[end].distance;
    for (int column = end; column != kUnmatched;) {
      all[column].owner = all[column].from_row;
      column = std::exchange(held[all[column].from_row], {column, all[column].gain_from_row}).column;
    }
    for (const int index : touched) {
      if (std::exchange(all[index].is_settled, false)) all[index].price += length - all[index].distance;
      all[index].distance = HUGE_VAL;
    }
    touched.clear();
  }
  std::vector<int> chosen;
  chosen.reserve(rows.size());
  for (const Offer& offer : held) chosen.push_back(offer.column < columns ? offer.column : kUnmatched);
  return chosen;
}

}  // namespace scanstain
