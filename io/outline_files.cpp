#include "io/outline_files.h"

#include <algorithm>
#include <utility>

namespace scanstain {
namespace {

void append_features(File* file, std::string_view features) {
  if (file == nullptr || features.empty()) return;
  file->append(features.substr(file->size_bytes() == kGeoJsonStart.size() ? 1 : 0));
}

}  // namespace

OutlineFiles::OutlineFiles(OutputFiles& files, Outlines choice, int64_t most_outlines)
    : files_(files), choice_(choice), room_(most_outlines) {
  File& file = files.create("cells.geojson");
  file.append(kGeoJsonStart);
  (choice == Outlines::kTCells ? t_cells_ : all_) = &file;
}

OutlineFiles::Part OutlineFiles::format(std::span<const Cell> cells) const {
  Part part{all_ != nullptr ? geojson_features(cells) : "", "", std::ssize(cells)};
  for (const Cell& cell : cells)
    if (cell.cd3_positive && choice_ != Outlines::kAll) part.t_cells += geojson_features({&cell, 1});
  return part;
}

void OutlineFiles::append(const Part& part) {
  if (t_cells_ == nullptr && choice_ != Outlines::kAll && (room_ -= part.count) < 0) become_large();
  append_features(all_, part.all);
  append_features(t_cells_, part.t_cells);
  if (t_cells_ == nullptr) waiting_t_cells_ += part.t_cells;
}

void OutlineFiles::become_large() {
  constexpr uint64_t kCopiedBytes = 1 << 20;
  t_cells_ = std::exchange(all_, nullptr);
  if (choice_ == Outlines::kAutoAndAll) {
    all_ = &files_.create(kAllOutlinesName);
    for (uint64_t done = 0; done < t_cells_->size_bytes(); done += kCopiedBytes)
      all_->append(t_cells_->read(done, std::min(kCopiedBytes, t_cells_->size_bytes() - done)));
  }
  t_cells_->clear();
  t_cells_->append(kGeoJsonStart);
  append_features(t_cells_, std::exchange(waiting_t_cells_, {}));
}

void OutlineFiles::finish() {
  for (File* file : {all_, t_cells_})
    if (file != nullptr) file->append(kGeoJsonEnd);
}

}  // namespace scanstain
