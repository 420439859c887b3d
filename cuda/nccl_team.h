#pragma once

#include "cuda/device.h"
#include "model/train/team.h"

namespace scanstain::gpu {

/// Joins the current GPU of each rank of `hosts`. The team's calls are enqueued on `stream`, and may be recorded.
/// NCCL is loaded now, so that only runs with several ranks need it. Throws if the build or the machine lacks it.
std::unique_ptr<Team> join_by_nccl(Team& hosts, Stream& stream);

}  // namespace scanstain::gpu
