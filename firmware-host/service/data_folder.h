#pragma once

#include <optional>

#include "common/file.h"
#include "firmware-host/summary.h"

namespace scanstain {

/// The service's folder: spool/ID while a slide is unfinished, and slides/ID for its results.
class DataFolder {
 public:
  /// Creates it if need be. Throws if another service is using it.
  explicit DataFolder(const Path& path);

  /// `id` must have passed `check_slide_id`.
  Path spool(const std::string& id) const { return spools() / id; }
  Path results(const std::string& id) const { return path_ / "slides" / id; }
  Path spools() const { return path_ / "spool"; }
  bool has_results(const std::string& id) const { return std::filesystem::exists(results(id) / "summary.json"); }
  StoredSummary summary(const std::string& id) const { return read_summary(results(id) / "summary.json"); }
  /// Whether anything at all is stored under that id.
  bool is_taken(const std::string& id) const;
  uint64_t free_bytes() const {
    return std::min(std::filesystem::space(spools()).available, std::filesystem::space(path_ / "slides").available);
  }

 private:
  Path path_;
  std::optional<File> lock_;
};

}  // namespace scanstain
