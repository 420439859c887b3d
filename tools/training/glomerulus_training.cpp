#include <bit>
#include <iomanip>

#include "common/quantile.h"
#include "common/resample.h"
#include "io/slide_choices.h"
#include "model/model_file.h"
#include "model/train/glomerulus_sampler.h"
#include "sections/blobs.h"
#include "tools/sections/glomerulus_finder.h"
#include "tools/training/training_run.h"

namespace scanstain {
namespace {

constexpr double kGlomerulusPixelUm = 4;
constexpr double kMostReducedMegapixels = 1000;  // at the model's pixel size, where 5 bytes each are held in memory

struct OutlinedSlide {
  ReducedSlide slide;
  std::unique_ptr<Slide> mask;
  std::vector<Structure> structures;  // in the model's pixels
  int first_held_row = 0;

  OutlinedSlide(const ColourSlide& colours, std::unique_ptr<Slide> its_mask, double step, const Path& scratch_folder,
                ThreadPool& pool, Progress& progress)
      : slide(colours, step, scratch_folder, pool, progress), mask(std::move(its_mask)) {}
};

/// The share of each of the model's pixels that the mask covers, of 255. It also finds the example's structures.
Image<uint8_t> read_coverage(OutlinedSlide& example, ThreadPool& pool) {
  const Rect bounds = example.slide.bounds();
  const double step = example.slide.step();
  const int side = std::max(1, round_int(kSweepBlockPx / step));
  Image<uint8_t> coverage(bounds);
  BlobFinder finder;
  pool.run(bounds.tile_count(side), [&](int index, int) {
    const Rect part = bounds.tile(index, side), footprint = resample_footprint(part, step);
    ImageF mask = example.mask->read(0, footprint.intersection(example.slide.slide_bounds())).cropped<float>(footprint);
    for (float& value : mask.pixels) value = value > 0 ? 1 : 0;
    const ImageF shares = resample(mask, part, step);
    coverage.paste(quantise(shares, UINT8_MAX));
    finder.add(quantise(shares, 1));
  });
  for (const Blob& blob : finder.finish()) example.structures.emplace_back("", std::vector<Ring>{blob.outline(false)});
  return coverage;
}

/// Holds out the band at the bottom that has one in `every` of the structures, and gives the rest.
OutlinedPicture training_part(OutlinedSlide& example, int every, ThreadPool& pool) {
  constexpr int kSquarePx = 32;
  const Image<uint8_t> coverage = read_coverage(example, pool);
  const size_t count = example.structures.size(), held = count / every;
  Rect rect = coverage.rect;
  example.first_held_row = rect.height = held > 0 ? example.structures[count - held].bounds.y : rect.height;
  OutlinedPicture picture{Image<std::array<uint8_t, 4>>(rect)};
  for (const Structure& structure : example.structures)
    if (structure.bounds.y < rect.height)
      picture.structures.emplace_back(round_int(structure.centre.real()), round_int(structure.centre.imag()));
  for (int top = 0; top < rect.height; top += ScratchPlane::kTilePx) {
    const Rect band = rect.intersection({0, top, rect.width, ScratchPlane::kTilePx});
    const std::vector<float> colours = example.slide.sample(band);
    const float* next = colours.data();
    for_each_pixel(band, [&](int x, int y) {
      if (x % kSquarePx == 0 && y % kSquarePx == 0 && shows_tissue({next, next + 3})) picture.tissue.emplace_back(x, y);
      for (size_t colour = 0; colour < 3; ++colour)
        picture.pixels.at(x, y).at(colour) = static_cast<uint8_t>(round_int(UINT8_MAX * std::min(1.F, *next++)));
      picture.pixels.at(x, y)[3] = coverage.at(x, y);
    });
  }
  return picture;
}

StructureSizes sizes_of(const std::deque<OutlinedSlide>& examples, double pixel_size_um) {
  std::vector<double> areas_um2;
  for (const OutlinedSlide& example : examples)
    for (const Structure& structure : example.structures)
      areas_um2.push_back(structure.area_px * pixel_size_um * pixel_size_um);
  return {2 * std::sqrt(quantile(areas_um2, 0.5) / std::numbers::pi), quantile(areas_um2, 0.01) / 2};
}

/// On the slides' own pixels, in the bands that were held out.
std::string validate(const Model& model, const std::deque<OutlinedSlide>& examples, const TrainingJob& job,
                     ThreadPool& pool, Progress& progress) {
  NetworkRunner runner(model, job.engine, progress);
  std::atomic<int64_t> both = 0, either_sum = 0;
  for (const OutlinedSlide& example : examples) {
    const Rect band = example.slide.bounds().intersection(example.slide.bounds().moved(0, example.first_held_row));
    const std::vector<Structure> found = find_glomeruli(example.slide, band, runner, pool, progress);
    const Rect judged = band.scaled(example.slide.step()).intersection(example.slide.slide_bounds());
    pool.run(judged.tile_count(kSweepBlockPx), [&](int index, int) {
      const Image16 truth = example.mask->read(0, judged.tile(index, kSweepBlockPx));
      const Image<int> labels = structure_labels(found, truth.rect);
      std::array<int64_t, 3> pixels_in{};  // none, one and both
      for (size_t i = 0; i < truth.pixels.size(); ++i)
        ++pixels_in.at((truth.pixels[i] > 0 ? 1 : 0) + (labels.pixels[i] > 0 ? 1 : 0));
      both += pixels_in[2];
      either_sum += pixels_in[1] + 2 * pixels_in[2];
    });
  }
  if (either_sum == 0) return "None: the images have too few structures to keep any out of training.";
  return text(std::setprecision(3), "Pixel F1 ", 2 * static_cast<double>(both) / static_cast<double>(either_sum),
              " on a band of each image that was kept out of training.");
}

}  // namespace

ModelCard train_glomerulus_model(const TrainingJob& job, Team& hosts, Progress& progress) {
  if (job.recipe || job.norm || job.range_rule || !job.teacher.empty())
    throw Error("--recipe, --norm, --normalisation and --teacher are not for glomerulus models");
  const std::optional<Model> start = job.load_start(ModelKind::kGlomeruli);
  Recipe recipe = glomerulus_recipe(job.filters);
  if (start) recipe.generator = start->network.graph;
  recipe = job.adjusted(recipe);
  Model model;
  model.name = job.name;
  model.kind = ModelKind::kGlomeruli;
  model.pixel_size_um = job.model_pixel_size_um.value_or(start ? start->pixel_size_um : kGlomerulusPixelUm);
  TrainingRun run(job, recipe, text(model.pixel_size_um, " um"), start, hosts, progress);

  ThreadPool pool(job.engine.threads);
  std::deque<OutlinedSlide> examples;
  std::vector<OutlinedPicture> pictures;
  double megapixels = 0;
  size_t structures = 0;
  uint32_t fingerprint = 0;
  for (const auto& [image_path, mask_path] : job.images_and_masks()) {
    const SlideFile file = open_slide_file(image_path);
    const ColourSlide colours(Scene(file, file.specimens().front()), job.data.reading);
    std::unique_ptr<Slide> mask = open_slide(mask_path);
    if (colours.info().bounds() != mask->info().bounds())
      throw Error(image_path.string(), " and its mask differ in size");
    const double step = model.pixel_size_um / reading(image_path, [&] {
                          return choose_pixel_size_um(colours.info(), job.data.reading.pixel_size_um, kSectionPixels);
                        });
    if ((megapixels += 1e-6 * static_cast<double>(colours.info().bounds().area()) / step / step) >
        kMostReducedMegapixels)
      throw Error("at the model's pixel size, the images pass the limit of ", kMostReducedMegapixels, " megapixels");
    OutlinedSlide& example =
        examples.emplace_back(colours, std::move(mask), step, job.scratch_folder(), pool, progress);
    OutlinedPicture picture = training_part(example, job.hold_out_every, pool);
    if (picture.tissue.empty()) throw Error(image_path.string(), " shows no stained tissue");
    for (const auto& pixel : picture.pixels.pixels)
      fingerprint = hashed_bits(fingerprint, std::bit_cast<uint32_t>(pixel));
    structures += picture.structures.size();
    pictures.push_back(std::move(picture));
  }
  const GlomerulusSampler sampler(std::move(pictures));
  model.structure_sizes = sizes_of(examples, model.pixel_size_um);
  model.network = run.train(recipe, std::cref(sampler), text(fingerprint));
  if (!run.is_leader()) return {};

  model = parse_model(serialise_model(std::move(model)), "just trained");  // for its known answer
  model.card = job.card("Outlines glomeruli in brightfield pictures of kidney sections.", recipe, start,
                        {{"Trained on", text(structures, " structure(s) in ", examples.size(), " image(s).")},
                         {"Validation", validate(model, examples, job, pool, progress)}});
  run.finish(model);
  return model.card;
}

}  // namespace scanstain
