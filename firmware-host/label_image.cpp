#include "firmware-host/label_image.h"

#include "io/ome_xml.h"
#include "io/tiff_writer.h"

namespace scanstain {

void write_label_image(File& file, const NucleusSet& nuclei, const SlideInfo& grid, ThreadPool& pool,
                       Progress& progress) {
  SlideInfo info = grid;
  info.bits = nuclei.count() <= UINT16_MAX ? 16 : 32;
  info.channel_names = {"CellID"};
  TiffWriter writer(file, {info.width, info.height, info.bits, 1, 1, info.pixel_size_um, make_ome_xml(info, {})});
  const int tiles = info.bounds().tile_count(TiffWriter::kTilePx);
  progress.begin("writing labels", tiles);
  pool.run(tiles, [&](int tile, int) {
    writer.write_tile(0, 0, nuclei.labels(info.bounds().tile(tile, TiffWriter::kTilePx)));
    progress.advance(1);
  });
  writer.finish();
}

}  // namespace scanstain
