#include "firmware-host/file_jobs.h"

namespace scanstain {
namespace {

SlideDescription describe(const SlideInput& input) {
  const SlideInfo& info = input.slide->info();
  SlideDescription slide{input.path.filename(),
                         info.channel_names[input.channel],
                         {info.bounds(), input.pixel_size_um},
                         info.bits,
                         info.synthetic,
                         info.notices};
  if (info.synthetic) slide.notices.emplace_back(kSyntheticNotice);
  if (info.pixel_size_um == input.pixel_size_um) slide.pixel_height_um = info.pixel_height_um;
  slide.file = {input.path,
                input.scene,
                input.scene_name,
                input.is_one_of_several,
                input.origin_px,
                input.plane,
                input.slide->grey_scale(input.channel)};
  return slide;
}

}  // namespace

Census stain_file(const SlideInput& input, ResultChoices results, Networks& networks, const Path& folder,
                  ThreadPool& pool, Progress& progress, const std::optional<Normalisation>& given) {
  SlideDescription slide = describe(input);
  slide.results = std::move(results);
  SlideJob job(std::move(slide), networks, folder, input.files);
  if (given) job.fix_normalisation(*given, "given");
  job.add_slide(*input.slide, input.channel, pool, progress);
  return job.finish(pool, progress);
}

double pixel_size_for_diameter_um(const Model& model, double diameter_px) {
  return model.pixel_size_um * model.nucleus_diameter_px / diameter_px;
}

int64_t segment_file(const SlideInput& input, std::optional<double> diameter_px, Model model,
                     const EngineOptions& options, const Path& output, Progress& progress) {
  OutputFiles files(output.parent_path(), input.files);
  File& file = files.create(output.filename());
  NetworkRunner runner(checked_kind(std::move(model), ModelKind::kNuclei, "--model"), options, progress);
  const SlideDescription slide = describe(input);
  SlideGrid grid = slide.grid;
  SlideInfo labels = input.slide->info();
  if (diameter_px) {
    grid.pixel_size_um = pixel_size_for_diameter_um(runner.model(), *diameter_px);
  } else {
    labels.pixel_size_um = grid.pixel_size_um;
    labels.pixel_height_um = slide.pixel_height_um;
  }

  ThreadPool pool(options.threads);
  WorkingImage working(grid, runner.model().pixel_size_um, files.folder());
  working.add_slide(*input.slide, input.channel, pool, progress);
  NucleusSet nuclei(NormalisedImage(working), runner, files.folder());
  nuclei.advance(pool, progress);
  nuclei.write_labels(file, labels, pool, progress);
  files.commit();
  for (const std::string& notice : slide.notices) progress.note(notice);
  return nuclei.count();
}

}  // namespace scanstain
