#pragma once

#include "firmware-host/slide_analysis.h"
#include "firmware-host/slots/model_store.h"

namespace scanstain {

/// A pair of models that have passed their known-answer tests on this device. Slides share it.
struct Engine {
  Engine(Model stain_model, Model nucleus_model, EngineOptions engine_options, Progress& log);

  const Model stain, nuclei;  ///< With their weights, for the previews' own plans.
  const EngineOptions options;
  Networks networks;  ///< For one thread at a time.

  ModelPair pair() const { return {stain.sha256, nuclei.sha256}; }
  /// Each model's name, checksum, back end and card.
  Json describe() const;
  /// Of tissue, through both networks and nothing else. It takes about a second.
  double measure_mm2_per_s();
  /// A cautious estimate of what another model would take on the same back end, with previews.
  uint64_t memory_need_bytes(const Model& model) const;
};

}  // namespace scanstain
