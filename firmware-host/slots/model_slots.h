#pragma once

#include "common/clock.h"
#include "firmware-host/health/device.h"
#include "firmware-host/slots/engine.h"
#include "model/signature.h"

namespace scanstain {

struct SlotOptions {
  Path stain, nuclei;  ///< Empty for the starter models.
  EngineOptions engine;
  std::vector<Path> trusted_keys;
};

/// A model on its way to the device, whose signature has been verified. Nothing of it outlasts a crash.
struct Upload {
  Upload(Verdict signature, std::string sender, const Path& folder)
      : verdict(std::move(signature)), peer(std::move(sender)), file(folder, File::Mode::kScratch) {}
  const Verdict verdict;
  const std::string peer;
  File file;
};

/// The two slots, each a pair of models. A slide takes the active pair when it begins and holds it to its end, so a
/// switch never reaches into one. Any thread may call any member; those that turn a request down throw Refused.
class ModelSlots {
 public:
  /// Starts the active slot, or else the other, or else the configured models. Those take over from a flashed model
  /// only when they are not the ones of the last start.
  ModelSlots(const Path& folder, SlotOptions options, const Device& device, Progress& log);

  std::shared_ptr<Engine> active() const;
  /// For a slide that began with these. Throws if they can no longer be run.
  std::shared_ptr<Engine> engine_for(const ModelPair& pair);
  /// Deletes the models that neither a slot nor a slide has. It leaves that to a flash that is under way.
  void tidy();

  /// `peer` goes in the log, which has refusals too. `flash` and `roll_back` return their entry.
  std::unique_ptr<Upload> start_upload(const std::string& signature, uint64_t size_bytes, const std::string& peer);
  Json flash(const Upload& upload);
  Json roll_back(const std::string& peer);

  /// The active slot with its models, and the recent log.
  Json describe() const;
  /// Why the models in use are not the ones that were asked for; empty if they are.
  std::string problem() const;

 private:
  ModelPair store_configured();
  void start(const SlotTable& stored, const ModelPair& wanted);
  std::shared_ptr<Engine> load(const ModelPair& pair);
  /// Loads a pair that is to take over, if it fits and runs where the active one does.
  std::shared_ptr<Engine> load_successor(const ModelPair& pair);
  void check_memory(uint64_t needed_bytes) const;
  Json switch_to(std::shared_ptr<Engine> engine, Json change);
  Json carry_out(Json change, const std::function<Json(Json&)>& action);
  [[noreturn]] void refuse(Json change, const std::string& reason);
  void delete_unused();

  const SlotOptions options_;
  const Device& device_;
  Progress& log_;

  std::mutex changing_;  // guards the store, the table and the list; held through a flash
  ModelStore store_;
  SlotTable table_;
  std::vector<std::weak_ptr<Engine>> engines_;

  mutable std::mutex mutex_;  // guards the rest; the first three change only under both
  std::shared_ptr<Engine> active_;
  int active_slot_ = 0;
  std::string problem_;
  Clock::time_point refusals_since_;
  int refusals_ = 0;
};

}  // namespace scanstain
