#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace scanstain {

/// The value that `share` of the others do not exceed, or 0 if there is none. It reorders the values.
template <class Value>
Value quantile(std::vector<Value>& values, double share) {
  if (values.empty()) return 0;
  const auto place = values.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

template <class Value>
Value quantile(std::vector<Value>&& values, double share) {
  return quantile(values, share);
}

}  // namespace scanstain
