#pragma once

#include <mutex>

#include "firmware-host/pictures/slide_picture.h"
#include "firmware-host/summary.h"

namespace scanstain {

/// A finished slide, read from its result folder. Each file is opened when it is first needed.
class StoredPicture final : public SlidePicture {
 public:
  StoredPicture(Path folder, const StoredSummary& summary);

  int level_count() const override { return static_cast<int>(levels_.size()); }
  Planes read(int level, const Rect& rect) const override;
  std::string cell_features(const Rect& rect) const override;
  CellMap::Density density() const override { return cells().density(); }

 private:
  const Slide& image(int level) const;
  const CellMap& cells() const;

  const Path folder_;
  const double pixel_size_um_;
  const IntensityRange range_;
  mutable std::mutex levels_mutex_, cells_mutex_;
  mutable std::vector<std::unique_ptr<Slide>> levels_;
  mutable std::optional<CellMap> cells_;
};

}  // namespace scanstain
