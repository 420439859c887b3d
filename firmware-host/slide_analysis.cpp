#include "firmware-host/slide_analysis.h"

#include "common/error.h"
#include "model/model_file.h"

namespace scanstain {
namespace {

double outline_mean(const ImageF& image, const Nucleus& nucleus, double scale, std::vector<PixelRun>& runs) {
  rasterise(nucleus, scale, image.rect, runs);
  double sum = 0, count = 0;
  for (const PixelRun& run : runs) {
    count += run.right - run.left;
    for (int x = run.left; x < run.right; ++x) sum += image.at(x, run.y);
  }
  return count > 0 ? sum / count : disc_mean(image, (nucleus.x + 0.5) * scale, (nucleus.y + 0.5) * scale, 0);
}

}  // namespace

Model checked_kind(Model model, ModelKind kind, const char* option) {
  const Graph& graph = model.network.graph;
  if (model.kind != kind)
    throw Error(option, " needs a ", kind_name(kind), " model, but '", model.name, "' is a ", kind_name(model.kind),
                " model");
  if (kind == ModelKind::kStain && graph.channels(graph.outputs) != 2)
    throw Error(option, " needs a model that gives both CD3 and CD8, and '", model.name, "' does not");
  return model;
}

Networks::Networks(Model stain_model, Model nucleus_model, const EngineOptions& options, Progress& progress)
    : stain(checked_kind(std::move(stain_model), ModelKind::kStain, "--model"), options, progress),
      nuclei(checked_kind(std::move(nucleus_model), ModelKind::kNuclei, "--nucleus-model"), options, progress) {}

double disc_mean(const ImageF& image, double x, double y, double radius_px) {
  const Rect centre{std::clamp(floor_int(x), image.rect.x, image.rect.right() - 1),
                    std::clamp(floor_int(y), image.rect.y, image.rect.bottom() - 1), 1, 1};
  double sum = 0, count = 0;
  for_each_pixel(centre.grown(ceil_int(radius_px)).intersection(image.rect), [&](int px, int py) {
    const double dx = px + 0.5 - x, dy = py + 0.5 - y;
    if (dx * dx + dy * dy > radius_px * radius_px) return;
    sum += image.at(px, py);
    ++count;
  });
  return count > 0 ? sum / count : image.at(centre.x, centre.y);
}

SlideAnalysis::SlideAnalysis(NormalisedImage nuclear_image, Networks& networks, const Path& scratch_folder,
                             ThreadPool& pool, Progress& progress)
    : nuclear(std::move(nuclear_image)),
      stains(nuclear, networks.stain, scratch_folder, pool, progress),
      nuclei(nuclear, networks.nuclei, scratch_folder, pool, progress),
      thresholds_(networks.stain.model().cell_thresholds) {}

std::vector<Cell> SlideAnalysis::cells(int tile) const {
  const std::vector<Nucleus> found = nuclei.nuclei(tile);
  if (found.empty()) return {};
  const SlideGrid& slide = nuclear.image.slide();
  const double model_um = nuclei.pixel_size_um(), stain_um = stains.pixel_size_um();
  const double working_um = nuclear.image.pixel_size_um();
  const Rect reach = nuclei.tile_rect(tile).grown(ceil_int(kLongestRayPx + thresholds_.radius_um / model_um));
  const Rect stain_rect = reach.scaled(model_um / stain_um).intersection(stains.bounds());
  const ImageF cd3 = stains.sample(kCd3, stain_rect, stain_um), cd8 = stains.sample(kCd8, stain_rect, stain_um);
  const ImageF raw =
      nuclear.sample(reach.scaled(model_um / working_um).intersection(slide.bounds_at(working_um)), working_um);

  const double scale = model_um / slide.pixel_size_um, to_stain = slide.pixel_size_um / stain_um;
  std::vector<Cell> cells;
  std::vector<PixelRun> runs;
  for (const Nucleus& nucleus : found) {
    const auto on_slide = [&](const Point& offset) {
      return Cell::Position{std::clamp<double>((nucleus.x + 0.5 + offset.x) * scale, 0, slide.bounds.width),
                            std::clamp<double>((nucleus.y + 0.5 + offset.y) * scale, 0, slide.bounds.height)};
    };
    Cell cell;
    cell.id = nuclei.first_id(tile) + std::ssize(cells);
    cell.centroid = on_slide(nucleus.centroid());
    cell.area_px = nucleus.area_px() * scale * scale;
    cell.nuclear = outline_mean(raw, nucleus, model_um / working_um, runs);
    const double x = cell.centroid.x * to_stain, y = cell.centroid.y * to_stain;
    cell.cd3 = disc_mean(cd3, x, y, thresholds_.radius_um / stain_um);
    cell.cd8 = disc_mean(cd8, x, y, thresholds_.radius_um / stain_um);
    cell.cd3_positive = cell.cd3 >= thresholds_.cd3 * VirtualStain::kWhite;
    cell.cd8_positive = cell.cd3_positive && cell.cd8 >= thresholds_.cd8 * VirtualStain::kWhite;
    cell.outline.reserve(kRays);
    for (int ray = 0; ray < kRays; ++ray) cell.outline.push_back(on_slide(nucleus.vertex(ray)));
    cells.push_back(std::move(cell));
  }
  return cells;
}

}  // namespace scanstain
