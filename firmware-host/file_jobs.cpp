#include "firmware-host/file_jobs.h"

#include "common/error.h"
#include "io/slide_choices.h"

namespace scanstain {

SlideInput::SlideInput(const InputChoices& choices)
    : path(choices.path), slide(open_slide(path)), channel(choose_nuclear_channel(slide->info(), choices.channel)) {
  const SlideInfo& info = slide->info();
  const double pixel_um = choices.nucleus_diameter_px ? 0 : choose_pixel_size_um(info, choices.pixel_size_um);
  description = {path.filename(), info.channel_names[channel], {info.bounds(), pixel_um}, info.bits, info.synthetic,
                 info.notices};
  if (info.synthetic) description.notices.emplace_back(kSyntheticNotice);
}

Census stain_file(const SlideInput& input, Networks& networks, const Path& folder, ThreadPool& pool, Progress& progress,
                  const std::optional<Normalisation>& given) {
  SlideJob job(input.description, networks, folder, {input.path});
  if (given) job.fix_normalisation(*given, "given");
  job.add_slide(*input.slide, input.channel, pool, progress);
  return job.finish(pool, progress);
}

double pixel_size_for_diameter_um(const Model& model, double diameter_px) {
  return model.pixel_size_um * model.nucleus_diameter_px / diameter_px;
}

int64_t segment_file(const InputChoices& choices, Model model, const EngineOptions& options, const Path& output,
                     Progress& progress) {
  const SlideInput input(choices);
  OutputFiles files(output.parent_path(), {input.path});
  File& file = files.create(output.filename());
  NetworkRunner runner(checked_kind(std::move(model), ModelKind::kNuclei, "--model"), options, progress);
  SlideGrid grid = input.description.grid;
  std::optional<double> known_pixel_um = input.slide->info().pixel_size_um;
  if (choices.nucleus_diameter_px)
    grid.pixel_size_um = pixel_size_for_diameter_um(runner.model(), *choices.nucleus_diameter_px);
  else
    known_pixel_um = grid.pixel_size_um;

  ThreadPool pool(options.threads);
  WorkingImage working(grid, runner.model().pixel_size_um, files.folder());
  working.add_slide(*input.slide, input.channel, pool, progress);
  NucleusSet nuclei(NormalisedImage(working), runner, files.folder());
  nuclei.advance(pool, progress);

  const int bits = nuclei.count() <= UINT16_MAX ? 16 : 32;
  TiffWriter writer(file, {grid.bounds.width, grid.bounds.height, bits, 1, 1, known_pixel_um, {}});
  const int tiles = grid.bounds.tile_count(TiffWriter::kTilePx);
  progress.begin("writing labels", tiles);
  pool.run(tiles, [&](int tile, int) {
    writer.write_tile(0, 0, nuclei.labels(grid.bounds.tile(tile, TiffWriter::kTilePx)));
    progress.advance(1);
  });
  writer.finish();
  files.commit();
  for (const std::string& notice : input.description.notices) progress.note(notice);
  return nuclei.count();
}

}  // namespace scanstain
