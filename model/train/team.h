#pragma once

#include <cstddef>

namespace scanstain {

/// The processes that train one model together, each on its share of every batch. This base is a team of one.
/// All ranks make the same calls in the same order, and all get the same results.
class Team {
 public:
  virtual ~Team() = default;
  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }
  /// The rank among those on this machine.
  virtual int local_rank() const { return 0; }
  /// Replaces each value by its sum over the ranks.
  virtual void sum(float* /*values*/, size_t /*count*/) {}
  /// `all` has a part for each rank. It fills in the other ranks' parts.
  virtual void gather(void* /*all*/, size_t /*part_bytes*/) {}
};

}  // namespace scanstain
