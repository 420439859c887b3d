#pragma once

#include "io/cell_tables.h"
#include "io/output_files.h"

namespace scanstain {

/// Which cells are in cells.geojson.
enum class Outlines {
  kAuto,        ///< All on a small slide, and T cells on a large one.
  kAutoAndAll,  ///< The same, and a large slide has all-cells.geojson too.
  kAll,
  kTCells,
};

constexpr const char* kAllOutlinesName = "all-cells.geojson";
/// QuPath holds every detection in memory. A slide with more cells than this is large.
constexpr int64_t kMostOutlines = 100'000;

/// Writes cells' outlines as they come, before it is known whether the slide is large.
class OutlineFiles {
 public:
  struct Part {
    std::string all, t_cells;
    int64_t count;
  };

  OutlineFiles(OutputFiles& files, Outlines choice, int64_t most_outlines = kMostOutlines);

  /// Any thread may call this, but not during `append`.
  Part format(std::span<const Cell> cells) const;
  void append(const Part& part);
  void finish();
  bool has_only_t_cells() const { return t_cells_ != nullptr; }

 private:
  void become_large();

  OutputFiles& files_;
  const Outlines choice_;
  int64_t room_;
  File *all_ = nullptr, *t_cells_ = nullptr;
  std::string waiting_t_cells_;
};

}  // namespace scanstain
