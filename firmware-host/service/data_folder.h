#pragma once

#include <optional>

#include "common/file.h"
#include "firmware-host/summary.h"

namespace scanstain {

/// The service's folder: spool/ID while a slide is unfinished, slides/ID for its results, and models/.
class DataFolder {
 public:
  /// Creates it if need be. Throws if another service is using it.
  explicit DataFolder(const Path& path);

  /// `id` must have passed `check_slide_id`.
  Path spool(const std::string& id) const { return spools() / id; }
  Path results(const std::string& id) const { return slides() / id; }
  Path slides() const { return path_ / "slides"; }
  Path models() const { return path_ / "models"; }
  Path spools() const { return path_ / "spool"; }
  bool has_results(const std::string& id) const { return std::filesystem::exists(results(id) / "summary.json"); }
  StoredSummary summary(const std::string& id) const { return read_summary(results(id) / "summary.json"); }
  /// When its summary was written; empty if there is none to be read.
  std::optional<std::filesystem::file_time_type> finish_time(const std::string& id) const;
  /// The ids that have results, the last to finish first.
  std::vector<std::string> finished_slides() const;
  /// Whether anything at all is stored under that id.
  bool is_taken(const std::string& id) const;
  uint64_t free_bytes() const {
    return std::min(std::filesystem::space(spools()).available, std::filesystem::space(slides()).available);
  }

 private:
  Path path_;
  std::optional<File> lock_;
};

}  // namespace scanstain
