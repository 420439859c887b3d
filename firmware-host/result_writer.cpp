#include "firmware-host/result_writer.h"

#include "firmware-host/report_pictures.h"

namespace scanstain {
namespace {

constexpr int kNuclearChannel = 0, kFirstVirtualChannel = 1, kTilePx = PyramidWriter::kTilePx;

SlideInfo output_info(const SlideDescription& slide) {
  SlideInfo info;
  info.width = slide.grid.bounds.width;
  info.height = slide.grid.bounds.height;
  info.bits = slide.bits;
  info.pixel_size_um = slide.grid.pixel_size_um;
  info.pixel_height_um = slide.pixel_height_um;
  info.channel_names = {slide.channel_name.empty() ? "Nuclear" : slide.channel_name, "virtual CD3", "virtual CD8"};
  info.synthetic = slide.synthetic;
  info.made_with = slide.made_with;
  return info;
}

}  // namespace

ResultWriter::ResultWriter(OutputFiles& files, const SlideDescription& slide)
    : slide_(slide.grid),
      info_(output_info(slide)),
      regions_(slide.results.regions, slide.grid),
      pyramid_(files.create(kStainImageName), info_, {kChannelColours.begin(), kChannelColours.end()}, files.folder(),
               slide.is_open_ended ? kOpenEndSlack : 1),
      csv_(files.create("cells.csv")),
      outlines_(files, slide.results.outlines),
      labels_(slide.results.has_labels ? &files.create(kLabelImageName) : nullptr),
      virtual_tiles_(slide_.bounds.tiles(kTilePx)) {
  csv_.append(kCsvHeader);
  for (const char* name : {kAllOutlinesName, kLabelImageName, kRegionTableName}) files.outdate(name);
}

void ResultWriter::write_nuclear(const Image16& block) { pyramid_.write(kNuclearChannel, block); }
void ResultWriter::write_empty_nuclear(const Rect& block) { pyramid_.write_black(kNuclearChannel, block); }

void ResultWriter::trim(const SlideDescription& slide) {
  slide_ = slide.grid;
  info_ = output_info(slide);
  pyramid_.trim(info_);
  virtual_tiles_.trim(slide_.bounds.tiles(kTilePx));
}

bool ResultWriter::advance(const SlideAnalysis& analysis, ThreadPool& pool, Progress& progress, Quota quota) {
  const bool wrote_pixels = write_virtual_channels(analysis.stains, pool, progress, quota.times(64));
  return write_cells(analysis, pool, progress, quota.times(16)) || wrote_pixels;
}

bool ResultWriter::write_virtual_channels(const VirtualStain& stains, ThreadPool& pool, Progress& progress,
                                          Quota quota) {
  const double pixel_um = slide_.pixel_size_um;
  const auto rect_of = [&](TileIndex tile) { return slide_.bounds.tile(tile.column, tile.row, kTilePx); };
  const std::vector<TileIndex> tiles =
      virtual_tiles_.take(quota, [&](TileIndex tile) { return stains.is_known(rect_of(tile), pixel_um); });
  if (tiles.empty()) return false;
  progress.begin("writing the image", std::ssize(tiles));
  pool.run(static_cast<int>(tiles.size()), [&](int index, int) {
    const Rect tile = rect_of(tiles[index]);
    for (const Stain stain : {kCd3, kCd8}) {
      if (stains.is_black(stain, tile, pixel_um))
        pyramid_.write_black(kFirstVirtualChannel + stain, tile);
      else
        pyramid_.write(kFirstVirtualChannel + stain, quantise(stains.sample(stain, tile, pixel_um), 1));
    }
    progress.advance(1);
  });
  return true;
}

bool ResultWriter::write_cells(const SlideAnalysis& analysis, ThreadPool& pool, Progress& progress, Quota quota) {
  struct Part {
    std::vector<Cell> cells;
    TileQuality quality;
    std::string csv;
    OutlineFiles::Part outlines;
  };
  int end = next_cell_tile_;
  while (end < analysis.nuclei.tile_count() && end - next_cell_tile_ < quota.tiles && analysis.is_measurable(end))
    ++end;
  if (end == next_cell_tile_) return false;
  progress.begin("measuring cells", end - next_cell_tile_);
  while (next_cell_tile_ < end) {
    std::vector<Part> parts(std::min(8 * pool.workers(), end - next_cell_tile_));
    pool.run(static_cast<int>(parts.size()), [&](int index, int) {
      Part& part = parts[index];
      part.cells = analysis.cells(next_cell_tile_ + index);
      part.quality = analysis.quality(next_cell_tile_ + index);
      part.csv = csv_rows(part.cells);
      part.outlines = outlines_.format(part.cells);
      progress.advance(1);
    });
    for (const Part& part : parts) {
      census_.add_tile(part.quality, part.cells, slide_.pixel_size_um);
      csv_.append(part.csv);
      outlines_.append(part.outlines);
      regions_.add(part.cells, part.quality.flag() != nullptr);
      ++next_cell_tile_;
    }
  }
  return true;
}

const Census& ResultWriter::finish(const SlideAnalysis& analysis, ThreadPool& pool, Progress& progress) {
  pyramid_.finish();
  outlines_.finish();
  if (labels_ != nullptr) analysis.nuclei.write_labels(*labels_, info_, pool, progress);
  regions_.conclude(analysis.nuclear.gate, census_.quality);
  census_.conclude(slide_, analysis.nuclear.gate);
  return census_;
}

}  // namespace scanstain
