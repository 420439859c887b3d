#include "io/pyramid_writer.h"

#include "common/resample.h"
#include "io/ome_xml.h"
#include "io/output_files.h"

namespace scanstain {
namespace {

constexpr int kOverviewPx = 1024;

int first_level_within(const SlideInfo& info, int side_px) {
  int level = 0;
  while (ceil_div(std::max(info.width, info.height), 1 << level) > side_px) ++level;
  return level;
}

TiffWriter::Layout layout_of(const SlideInfo& info, const std::vector<uint32_t>& colours) {
  return {info.width,
          info.height,
          info.bits,
          static_cast<int>(info.channel_names.size()),
          PyramidWriter::level_count(info),
          info.pixel_size_um,
          make_ome_xml(info, colours)};
}

}  // namespace

int PyramidWriter::level_count(const SlideInfo& info) { return first_level_within(info, kTilePx) + 1; }

PyramidWriter::PyramidWriter(File& file, const SlideInfo& info, const std::vector<uint32_t>& colours,
                             const Path& scratch_folder, int slack)
    : colours_(colours),
      overview_level_(first_level_within(info, slack * kOverviewPx)),
      tiff_(file, layout_of(info, colours)),
      overviews_(info.channel_names.size(), Image16(tiff_.bounds(overview_level_))) {
  for (int level = 1; level < tiff_.levels(); ++level)
    for (size_t channel = 0; channel < overviews_.size(); ++channel)
      pending_.emplace_back(scratch_folder, tiff_.bounds(level).tiles(kTilePx));
}

void PyramidWriter::trim(const SlideInfo& info) {
  tiff_.trim(layout_of(info, colours_));
  for (; overview_level_ < first_level_within(info, kOverviewPx); ++overview_level_)
    for (Image16& overview : overviews_) overview = bin(overview, 2);
  for (Image16& overview : overviews_) overview = overview.cropped(tiff_.bounds(overview_level_));
}

void PyramidWriter::write(int channel, const Image16& image) {
  for_each_pixel(image.rect.tiles(kTilePx), [&](int column, int row) {
    const Rect tile = tiff_.tile_rect(0, column, row);
    if (tile == image.rect)
      write_tile(channel, 0, column, row, image);
    else
      write_tile(channel, 0, column, row, image.cropped(tile));
  });
}

void PyramidWriter::write_black(int channel, const Rect& region) {
  for_each_pixel(region.tiles(kTilePx), [&](int column, int row) { write_tile(channel, 0, column, row, {}); });
}

void PyramidWriter::write_tile(int channel, int level, int column, int row, const Image16& tile) {
  const bool black = std::ranges::all_of(tile.pixels, [](uint16_t value) { return value == 0; });
  if (black)
    tiff_.write_black_tile(channel, level, column, row);
  else
    tiff_.write_tile(channel, level, tile);
  if (level == overview_level_) overviews_[channel].paste(tile);
  if (level + 1 == tiff_.levels()) return;

  Level& above = pending_[level * overviews_.size() + channel];
  if (!black) above.parts.add(bin(tile, 2));
  const Rect siblings = tiff_.bounds(level).tiles(kTilePx).intersection({column / 2 * 2, row / 2 * 2, 2, 2});
  if (const std::lock_guard lock(mutex_); ++above.arrived.at(column / 2, row / 2) < siblings.area()) return;
  const Rect parent = tiff_.tile_rect(level + 1, column / 2, row / 2);
  const Image16 joined = above.parts.is_blank(parent) ? Image16() : above.parts.read(parent);
  above.parts.erase(parent);
  write_tile(channel, level + 1, column / 2, row / 2, joined);
}

void save_slide(const Slide& slide, const SlideInfo& info, const Path& path, const std::vector<Path>& inputs,
                ThreadPool& pool, Progress& progress) {
  OutputFiles files(path.parent_path(), inputs);
  PyramidWriter writer(files.create(path.filename()), info, {}, files.folder());
  const int blocks = info.bounds().tile_count(kSweepBlockPx);
  progress.begin("writing the image", blocks * std::ssize(info.channel_names));
  for (int channel = 0; channel < std::ssize(info.channel_names); ++channel) {
    pool.run(blocks, [&](int index, int) {
      writer.write(channel, slide.read(channel, sweep_block(info.bounds(), index)));
      progress.advance(1);
    });
  }
  writer.finish();
  files.commit();
}

}  // namespace scanstain
