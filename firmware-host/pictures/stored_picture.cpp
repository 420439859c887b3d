#include "firmware-host/pictures/stored_picture.h"

#include "io/cell_lookup.h"
#include "io/pyramid_writer.h"

namespace scanstain {

StoredPicture::StoredPicture(Path folder, const StoredSummary& summary)
    : folder_(std::move(folder)),
      pixel_size_um_(summary.grid.pixel_size_um),
      range_(summary.normalisation ? summary.normalisation->levels.range(RangeRule::kFromBackground)
                                   : IntensityRange{0, UINT16_MAX}),
      levels_(PyramidWriter::level_count({summary.grid.bounds.width, summary.grid.bounds.height})) {}

const Slide& StoredPicture::image(int level) const {
  const std::lock_guard lock(levels_mutex_);
  if (!levels_.at(level)) levels_[level] = open_slide(folder_ / kStainImageName, level);
  return *levels_[level];
}

SlidePicture::Planes StoredPicture::read(int level, const Rect& rect) const {
  const Slide& slide = image(level);
  Planes planes;
  if (slide.info().channel_names.size() != planes.size())
    throw Error("stain.ome.tif in ", folder_.string(), " is not as scanstain wrote it");
  const Rect inside = rect.intersection(slide.info().bounds());
  for (int channel = 0; channel < std::ssize(planes); ++channel) {
    planes[channel] = Image16(rect);
    if (!inside.empty())
      planes[channel].paste(shown_levels(slide.read(channel, inside), channel == 0 ? range_ : IntensityRange{0, 255}));
  }
  return planes;
}

const CellMap& StoredPicture::cells() const {
  const std::lock_guard lock(cells_mutex_);
  if (cells_) return *cells_;
  CellMap map(pixel_size_um_);
  visit_csv_cells(folder_ / "cells.csv", [&](const Cell& cell) {
    map.add({floor_int(cell.centroid.x), floor_int(cell.centroid.y), static_cast<uint32_t>(cell.id), cell.cd3_positive,
             cell.cd8_positive});
  });
  return cells_.emplace(std::move(map));
}

std::string StoredPicture::cell_features(const Rect& rect) const {
  std::vector<int64_t> ids;
  for (const CellMap::Mark& mark : cells().within(rect)) ids.push_back(mark.record);
  std::sort(ids.begin(), ids.end());
  const char* name = std::filesystem::exists(folder_ / kAllOutlinesName) ? kAllOutlinesName : "cells.geojson";
  return find_geojson_features(File(folder_ / name, File::Mode::kRead), ids);
}

}  // namespace scanstain
