#pragma once

#include <array>
#include <mutex>
#include <set>

#include "common/json.h"
#include "model/model_file.h"

namespace scanstain {

constexpr int kSlotsFormatVersion = 1;

/// The checksums of a staining and a nucleus model.
struct ModelPair {
  std::string stain, nuclei;

  std::string& of(ModelKind kind) { return kind == ModelKind::kStain ? stain : nuclei; }
  bool empty() const { return stain.empty(); }
  bool operator==(const ModelPair&) const = default;
};

struct SlotTable {
  std::array<ModelPair, 2> slots;
  int active = 0;
  ModelPair configured;  ///< What the options named at the last start.

  bool operator==(const SlotTable&) const = default;
};

inline const char* slot_name(int slot) { return slot == 0 ? "A" : "B"; }

/// The device's models on disk: a file for each, named after its checksum; slots.json, which one rename replaces; and
/// the log, flashes.jsonl. A crash at any point leaves the old table or the new, with all of its files. For one
/// thread at a time, except that any may call `log` and `recent_log`.
class ModelStore {
 public:
  explicit ModelStore(Path folder);
  const Path& folder() const { return folder_; }

  /// Empty if there is none. A damaged one is set aside, and named in `problem`. Throws if it is a later release's.
  std::optional<SlotTable> read_table(std::string& problem);
  /// Logs `change` too, unless it is null. If a crash comes between the two, `read_table` does.
  void write_table(const SlotTable& table, Json change);

  void put(const std::string& sha256, std::string_view bytes) const;
  /// Throws if it is missing or damaged.
  Model load(const std::string& sha256) const;
  void keep_only(const std::set<std::string>& sha256s) const;

  void log(Json entry);
  /// The last few entries, oldest first.
  Json recent_log() const;

 private:
  Path model_path(const std::string& sha256) const;
  void append_to_log(const Json& entry);

  const Path folder_;
  mutable std::mutex log_mutex_;
  Json recent_log_ = Json::array();
  uint64_t last_entry_number_ = 0;
};

}  // namespace scanstain
