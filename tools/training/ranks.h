#pragma once

#include <memory>

#include "model/train/team.h"

namespace scanstain {

/// The processes that mpirun started, or a team of one without it. Call it once. Throws under mpirun if this build
/// has no MPI. If an exception ends the team's life, mpirun ends the other ranks.
std::unique_ptr<Team> join_ranks();

}  // namespace scanstain
