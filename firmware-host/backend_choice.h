#pragma once

#include <optional>

#include "common/thread_pool.h"
#include "model/backend.h"

namespace scanstain {

struct EngineOptions {
  std::string backend = "auto";        ///< auto, cpu, cuda or cudnn.
  std::optional<Precision> precision;  ///< Empty for the fastest.
  int threads = available_cores();
  int batch = 0;  ///< 0 for what suits the back end and the network.
};

/// The back ends that the options allow on this machine, fastest first. Throws if there is none.
std::vector<std::unique_ptr<Backend>> candidate_backends(const EngineOptions& options);

}  // namespace scanstain
