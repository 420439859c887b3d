#include "tools/sections/glomerulus_finder.h"

#include "sections/blobs.h"

namespace scanstain {

std::vector<Structure> find_glomeruli(const ReducedSlide& slide, const Rect& within, NetworkRunner& runner,
                                      ThreadPool& pool, Progress& progress) {
  const int side = runner.grid().step_px;
  const Rect tiles = within.tiles(side);
  Image<uint8_t> has_tissue(tiles);
  const auto core_at = [&](int index) {
    return runner.core().moved((tiles.x + index % tiles.width) * side, (tiles.y + index / tiles.width) * side);
  };
  pool.run(within.tile_count(side), [&](int index, int) {
    has_tissue.pixels[index] = shows_tissue(slide.sample(core_at(index).intersection(within))) ? 1 : 0;
  });
  std::vector<Rect> cores;
  for (int index = 0; index < within.tile_count(side); ++index)
    if (has_tissue.pixels[index] != 0) cores.push_back(core_at(index));

  BlobFinder finder;
  const auto keep = [&](const Rect& core, std::span<const float> logits) {
    const Rect window = core.grown(runner.grid().margin_px);
    Image16 mask(core.intersection(within));
    for_each_pixel(mask.rect, [&](int x, int y) {
      mask.at(x, y) = logits[(y - window.y) * window.width + x - window.x] > 0 ? 1 : 0;
    });
    finder.add(mask);
  };
  progress.begin("finding glomeruli", std::ssize(cores));
  runner.run(cores, {0, 1}, [&](const Rect& window) { return slide.sample(window); }, keep, pool, progress);

  const Model& model = runner.model();
  const double slide_pixel_um = model.pixel_size_um / slide.step();
  std::vector<Structure> found;
  for (const Blob& blob : finder.finish()) {
    Structure structure(text(found.size() + 1), {scaled(blob.outline(true), slide.step())});
    if (structure.area_px * slide_pixel_um * slide_pixel_um >= model.structure_sizes.smallest_area_um2)
      found.push_back(std::move(structure));
  }
  return found;
}

std::vector<Structure> find_glomeruli(const ColourSlide& slide, double pixel_size_um, NetworkRunner& runner,
                                      const Path& scratch_folder, ThreadPool& pool, Progress& progress) {
  const ReducedSlide reduced(slide, runner.model().pixel_size_um / pixel_size_um, scratch_folder, pool, progress);
  return find_glomeruli(reduced, reduced.bounds(), runner, pool, progress);
}

}  // namespace scanstain
