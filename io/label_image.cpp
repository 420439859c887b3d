#include "io/label_image.h"

#include "io/ome_xml.h"
#include "io/tiff_writer.h"

namespace scanstain {

void write_flat_image(File& file, const SlideInfo& info, const TileSource& source, ThreadPool& pool,
                      Progress& progress) {
  const int channels = static_cast<int>(info.channel_names.size());
  TiffWriter writer(file,
                    {info.width, info.height, info.bits, channels, 1, info.pixel_size_um, make_ome_xml(info, {})});
  const int blocks = info.bounds().tile_count(kSweepBlockPx);
  progress.begin("writing labels", blocks);
  pool.run(blocks, [&](int index, int) {
    const Rect block = sweep_block(info.bounds(), index);
    for (int tile = 0; tile < block.tile_count(TiffWriter::kTilePx); ++tile) {
      const std::vector<Image<int>> images = source(block.tile(tile, TiffWriter::kTilePx));
      for (int channel = 0; channel < channels; ++channel) writer.write_tile(channel, 0, images[channel]);
    }
    progress.advance(1);
  });
  writer.finish();
}

void write_label_image(File& file, SlideInfo grid, const char* name, int64_t count,
                       const std::function<Image<int>(const Rect& tile)>& labels, ThreadPool& pool,
                       Progress& progress) {
  grid.bits = count <= UINT16_MAX ? 16 : 32;
  grid.channel_names = {name};
  const auto source = [&](const Rect& tile) {
    std::vector<Image<int>> images;
    images.push_back(labels(tile));
    return images;
  };
  write_flat_image(file, grid, source, pool, progress);
}

}  // namespace scanstain
