#include "firmware-host/slide_job.h"

#include "common/resample.h"
#include "firmware-host/report.h"
#include "firmware-host/summary.h"

namespace scanstain {
namespace {

constexpr int kNuclearChannel = 0, kFirstVirtualChannel = 1;

SlideInfo output_info(const SlideDescription& slide) {
  SlideInfo info;
  info.width = slide.grid.bounds.width;
  info.height = slide.grid.bounds.height;
  info.bits = slide.bits;
  info.pixel_size_um = slide.grid.pixel_size_um;
  info.channel_names = {slide.channel_name.empty() ? "Nuclear" : slide.channel_name, "virtual CD3", "virtual CD8"};
  info.synthetic = slide.synthetic;
  return info;
}

}  // namespace

SlideJob::SlideJob(SlideDescription slide, Networks& networks, const Path& folder, std::vector<Path> inputs)
    : slide_(std::move(slide)),
      networks_(networks),
      files_(folder, std::move(inputs)),
      pyramid_(files_.create("stain.ome.tif"), output_info(slide_), {kChannelColours.begin(), kChannelColours.end()},
               files_.folder()),
      working_(slide_.grid, networks.finest_pixel_um(), files_.folder()) {}

void SlideJob::add_block(const Image16& block) {
  working_.add_block(block);
  pyramid_.write(kNuclearChannel, block);
}

void SlideJob::add_slide(const Slide& slide, int channel, ThreadPool& pool, Progress& progress) {
  working_.add_slide(slide, channel, pool, progress,
                     [&](const Image16& block) { pyramid_.write(kNuclearChannel, block); });
}

Census SlideJob::finish(ThreadPool& pool, Progress& progress) {
  const SlideAnalysis analysis(NormalisedImage(working_), networks_, files_.folder(), pool, progress);
  if (!analysis.nuclear.statistics.has_signal)
    slide_.notices.emplace_back("No tissue was found: the channel shows only glass or noise.");
  write_virtual_channels(analysis.stains, pool, progress);
  pyramid_.finish();
  Census census = write_cells(analysis, pool, progress);
  files_.create("report.html").append(make_report(slide_, networks_, analysis, census, pyramid_));
  files_.create("summary.json").append(make_summary(slide_, networks_, analysis.nuclear.statistics, census));
  progress.advance(0);  // a last chance to cancel
  files_.commit();
  for (const std::string& notice : slide_.notices) progress.note(notice);
  return census;
}

void SlideJob::write_virtual_channels(const VirtualStain& stains, ThreadPool& pool, Progress& progress) {
  constexpr int kTilePx = PyramidWriter::kTilePx;
  const int tiles = slide_.grid.bounds.tile_count(kTilePx);
  const double pixel_um = slide_.grid.pixel_size_um;
  progress.begin("writing the image", tiles);
  pool.run(tiles, [&](int index, int) {
    const Rect tile = slide_.grid.bounds.tile(index, kTilePx);
    for (const Stain stain : {kCd3, kCd8}) {
      if (stains.is_black(stain, tile, pixel_um))
        pyramid_.write_black(kFirstVirtualChannel + stain, tile);
      else
        pyramid_.write(kFirstVirtualChannel + stain, quantise(stains.sample(stain, tile, pixel_um), 1));
    }
    progress.advance(1);
  });
}

Census SlideJob::write_cells(const SlideAnalysis& analysis, ThreadPool& pool, Progress& progress) {
  struct Part {
    std::vector<Cell> cells;
    std::string csv, geojson;
  };
  Census census(slide_.grid, analysis.nuclear.gate);
  File &csv = files_.create("cells.csv"), &geojson = files_.create("cells.geojson");
  csv.append(kCsvHeader);
  geojson.append(kGeoJsonStart);
  const int tiles = analysis.nuclei.tile_count(), round_tiles = 8 * pool.workers();
  progress.begin("measuring cells", tiles);
  for (int first = 0; first < tiles; first += round_tiles) {
    std::vector<Part> parts(std::min(round_tiles, tiles - first));
    pool.run(static_cast<int>(parts.size()), [&](int index, int) {
      Part& part = parts[index];
      part.cells = analysis.cells(first + index);
      part.csv = csv_rows(part.cells);
      part.geojson = geojson_features(part.cells);
      progress.advance(1);
    });
    for (const Part& part : parts) {
      census.add(part.cells);
      csv.append(part.csv);
      geojson.append(part.geojson);
    }
  }
  geojson.append(kGeoJsonEnd);
  return census;
}

}  // namespace scanstain
