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

Networks::Networks(Model stain_model, Model nucleus_model, const EngineOptions& options, Progress& progress,
                   const std::optional<SlideGrid>& only_view)
    : stain(checked_kind(std::move(stain_model), ModelKind::kStain, "--model"), options, progress, only_view),
      nuclei(checked_kind(std::move(nucleus_model), ModelKind::kNuclei, "--nucleus-model"), options, progress,
             only_view) {}

SlideAnalysis::SlideAnalysis(const NormalisedImage& nuclear_image, Networks& networks, const Path& scratch_folder)
    : nuclear(nuclear_image),
      stains(nuclear, networks.stain, scratch_folder),
      nuclei(nuclear, networks.nuclei, scratch_folder),
      thresholds_(networks.stain.model().cell_thresholds) {}

bool SlideAnalysis::advance(ThreadPool& pool, Progress& progress, Quota quota) {
  const double finer = stains.pixel_size_um() / nuclei.pixel_size_um();
  const bool stained = stains.advance(pool, progress, quota);
  return nuclei.advance(pool, progress, quota.times(ceil_int(finer * finer))) || stained;
}

bool SlideAnalysis::is_measurable(int tile) const {
  const int reach_px = ceil_int(kLongestRayPx + thresholds_.radius_um / nuclei.pixel_size_um());
  return nuclei.is_settled(tile) && stains.is_known(nuclei.tile_rect(tile).grown(reach_px), nuclei.pixel_size_um());
}

Rect SlideAnalysis::slide_rect(int tile) const {
  const SlideGrid& slide = nuclear.image.slide();
  const Rect own = nuclei.tile_rect(tile);
  const auto edge = [&](int position) { return round_int(position * nuclei.pixel_size_um() / slide.pixel_size_um); };
  return slide.bounds.intersection(
      {edge(own.x), edge(own.y), edge(own.right()) - edge(own.x), edge(own.bottom()) - edge(own.y)});
}

std::vector<Cell> SlideAnalysis::cells(int tile) const {
  const std::vector<Nucleus> found = nuclei.nuclei(tile);
  if (found.empty()) return {};
  const SlideGrid& slide = nuclear.image.slide();
  const double model_um = nuclei.pixel_size_um(), working_um = nuclear.image.pixel_size_um();
  const Rect reach = nuclei.tile_rect(tile).grown(ceil_int(kLongestRayPx)).scaled(model_um / working_um);
  const ImageF raw = nuclear.sample(reach.intersection(slide.bounds_at(working_um)), working_um);

  const double scale = model_um / slide.pixel_size_um;
  std::vector<Cell> cells;
  std::vector<std::pair<double, double>> centroids_um;
  std::vector<PixelRun> runs;
  for (const Nucleus& nucleus : found) {
    const auto on_slide = [&](const Point& offset) {
      return Cell::Position{std::clamp<double>((nucleus.x + 0.5 + offset.x) * scale, 0, slide.bounds.width),
                            std::clamp<double>((nucleus.y + 0.5 + offset.y) * scale, 0, slide.bounds.height)};
    };
    Cell cell;
    if (const auto first_id = nuclei.first_id(tile)) cell.id = *first_id + std::ssize(cells);
    cell.centroid = on_slide(nucleus.centroid());
    cell.area_px = nucleus.area_px() * scale * scale;
    cell.nuclear = outline_mean(raw, nucleus, model_um / working_um, runs);
    cell.outline.reserve(kRays);
    for (int ray = 0; ray < kRays; ++ray) cell.outline.push_back(on_slide(nucleus.vertex(ray)));
    centroids_um.emplace_back(cell.centroid.x * slide.pixel_size_um, cell.centroid.y * slide.pixel_size_um);
    cells.push_back(std::move(cell));
  }
  const std::vector<double> cd3 = stains.disc_means(kCd3, centroids_um, thresholds_.radius_um);
  const std::vector<double> cd8 = stains.disc_means(kCd8, centroids_um, thresholds_.radius_um);
  for (size_t i = 0; i < cells.size(); ++i) {
    cells[i].cd3 = cd3[i];
    cells[i].cd8 = cd8[i];
    cells[i].cd3_positive = cd3[i] >= thresholds_.cd3 * VirtualStain::kWhite;
    cells[i].cd8_positive = cells[i].cd3_positive && cd8[i] >= thresholds_.cd8 * VirtualStain::kWhite;
    if (!thresholds_.calibration) continue;
    const auto chances =
        thresholds_.calibration->probabilities(cd3[i] / VirtualStain::kWhite, cd8[i] / VirtualStain::kWhite);
    cells[i].cd3_probability = chances[kCd3];
    cells[i].cd8_probability = chances[kCd8];
  }
  return cells;
}

TileQuality SlideAnalysis::quality(int tile) const {
  const SlideGrid& slide = nuclear.image.slide();
  TileQuality found{slide_rect(tile)};
  found.tissue_mm2 = nuclear.gate.tissue_mm2(found.rect, slide.pixel_size_um);
  if (found.tissue_mm2 == 0) return found;
  const double pixel_um = std::max(kQualityPixelUm, slide.pixel_size_um), working_um = nuclear.image.pixel_size_um();
  // The rim may be mixed with what lies beyond the slide.
  const Rect rect = found.rect.scaled(slide.pixel_size_um / pixel_um).grown(-1);
  if (rect.empty()) return found;
  const Image16 stored = nuclear.image.stored(resample_footprint(rect, pixel_um / working_um));
  ImageF light = resample(stored.cropped<float>(stored.rect), rect, pixel_um / working_um);
  const IntensityRange range = nuclear.normalisation.levels.range(RangeRule::kFromBackground);
  const auto black = static_cast<float>(range.low), gain = static_cast<float>(1 / (range.high - range.low));
  for (float& value : light.pixels) value = (value - black) * gain;
  Image<uint8_t> on_nuclei(rect);
  std::vector<PixelRun> runs;
  for (const Nucleus& nucleus : nuclei.nuclei(tile)) {
    rasterise(nucleus, nuclei.pixel_size_um() / pixel_um, rect, runs);
    for (const PixelRun& run : runs) std::fill_n(&on_nuclei.at(run.left, run.y), run.right - run.left, 1);
  }
  found.signals = TileSignals(light, on_nuclei);
  SaturationTally saturation;
  saturation.add(stored);
  found.signals.saturated_share = saturation.share();
  return found;
}

}  // namespace scanstain
