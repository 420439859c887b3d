#include "firmware-host/slide_job.h"
#include "firmware-host/summary.h"
#include "model/architectures.h"
#include "model/cpu/cpu_backend.h"
#include "model/model_file.h"
#include "tests/support/images.h"
#include "tests/support/plain_network.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"
#include "tools/synthetic_slide.h"

namespace scanstain::testing {
namespace {

Progress silent;

Networks make_networks(int batch = 1, Model stain = starter_model(ModelKind::kStain)) {
  return {std::move(stain), starter_model(ModelKind::kNuclei), {"cpu", Precision::kFloat32, 1, batch}, silent};
}

struct Prepared {
  ScratchFolder folder;
  ThreadPool pool{2};
  SyntheticSlide slide;
  WorkingImage working;

  explicit Prepared(const SyntheticSettings& settings)
      : slide(settings), working({slide.info().bounds(), settings.pixel_size_um}, 0.65, folder.path) {
    working.add_slide(slide, 0, pool, silent);
  }
};

/// The CPU back end, with one weight wrong.
struct FaultyBackend final : Backend {
  std::string name() const override { return "faulty"; }
  Precision precision() const override { return Precision::kFloat16; }
  bool is_gpu() const override { return true; }
  std::unique_ptr<Plan> plan(const Network& network, const Shape& input, int) const override {
    Network changed = network;
    changed.weights.at("head.conv.bias").values[0] += 1;
    return make_cpu_backend(Precision::kFloat32)->plan(changed, input);
  }
};

}  // namespace

TEST_CASE("results are the same for any order of blocks, thread count and batch size", "[pipeline]") {
  const SyntheticSlide slide({2300, 1500, 0.325});
  const ScratchFolder folder;
  const auto run = [&](const std::string& name, int threads, int batch, uint32_t order) {
    Networks networks = make_networks(batch);
    ThreadPool pool(threads);
    SlideJob job({"slide", "Hoechst", {slide.info().bounds(), 0.325}}, networks, folder / name);
    const std::vector<int> blocks = shuffled_indices(job.image().block_count(), order);
    pool.run(job.image().block_count(),
             [&](int i, int) { job.add_block(slide.read(0, job.image().block_rect(blocks[i]))); });
    CHECK(job.finish(pool, silent).counts.total > 1000);
    const Image16 cd3 = open_slide(folder / name / "stain.ome.tif")->read(1, slide.info().bounds());
    return std::tuple(read_file(folder / name / "cells.csv"), read_file(folder / name / "cells.geojson"), cd3.pixels);
  };
  CHECK((run("a", 1, 1, 1) == run("b", 3, 4, 2)));
}

TEST_CASE("working while blocks arrive changes nothing, and redoes only what a new estimate outdates", "[pipeline]") {
  const SyntheticSlide slide({6144, 5120, 0.2});
  const ScratchFolder folder;
  Networks networks = make_networks();
  ThreadPool pool(2);
  std::vector<Image16> blocks(slide.info().bounds().tile_count(WorkingImage::kBlockPx));
  pool.run(static_cast<int>(blocks.size()),
           [&](int i, int) { blocks[i] = slide.read(0, slide.info().bounds().tile(i, WorkingImage::kBlockPx)); });
  struct Windows final : Progress {
    int64_t stained = 0;
    void begin(const std::string& stage, int64_t steps) override { stained += stage == "staining" ? steps : 0; }
  };
  const auto run = [&](const std::string& name, bool keeps_pace, const std::optional<Normalisation>& given) {
    SlideJob job({"slide", "", {slide.info().bounds(), 0.2}}, networks, folder / name);
    if (given) job.fix_normalisation(*given, "given");
    Windows windows;
    std::atomic<int> shown_early = 0;
    for (const Image16& block : blocks) {
      job.add_block(block);
      const auto listener = [&](const SlideAnalysis&, int, bool is_final) {
        shown_early += &block != &blocks.back() && is_final == given.has_value() ? 1 : 0;
      };
      while (keeps_pace && job.advance(pool, windows, listener)) continue;
    }
    job.finish(pool, windows);
    CHECK((shown_early > 0) == keeps_pace);
    return std::pair(read_file(folder / name / "cells.geojson"), windows.stained);
  };
  const auto at_once = run("a", false, {}), estimating = run("b", true, {});
  CHECK((estimating.first == at_once.first));
  CHECK(estimating.second < 3 * at_once.second);
  CHECK((run("c", true, read_summary(folder / "a/summary.json").normalisation) == at_once));
}

TEST_CASE("each nucleus is found once and in place, on borders as elsewhere", "[pipeline]") {
  const double pixel_um = GENERATE(0.227, 0.65, 1.3);
  Prepared prepared({round_int(1150 / pixel_um), round_int(820 / pixel_um), pixel_um, 12});
  Networks networks = make_networks();
  SlideAnalysis analysis(NormalisedImage(prepared.working), networks, prepared.folder.path);
  analysis.advance(prepared.pool, silent);
  std::vector<Cell> cells;
  for (int tile = 0; tile < analysis.nuclei.tile_count(); ++tile)
    for (Cell& cell : analysis.cells(tile)) cells.push_back(std::move(cell));
  const auto truth = prepared.slide.nuclei_near(prepared.slide.info().bounds());
  const CoreGrid grid = analysis.nuclear.core_grid(networks.nuclei);
  int on_borders = 0, wrong_on_borders = 0, wrong = 0;
  double drift_um = 0;
  for (const auto& blob : truth) {
    int found = 0;
    for (const Cell& cell : cells) {
      const double dx = cell.centroid.x * pixel_um - blob.x_um, dy = cell.centroid.y * pixel_um - blob.y_um;
      if (dx * dx + dy * dy > 16) continue;
      ++found;
      drift_um += (dx + dy) / 2 / static_cast<double>(truth.size());
    }
    const Rect around = Rect{floor_int(blob.x_um / 0.65), floor_int(blob.y_um / 0.65), 1, 1}.grown(6);
    const bool on_border = grid.touching(around).area() > 1;
    on_borders += on_border ? 1 : 0;
    wrong_on_borders += on_border && found != 1 ? 1 : 0;
    wrong += found != 1 ? 1 : 0;
  }
  CAPTURE(pixel_um);
  CHECK(on_borders > 80);
  CHECK(wrong_on_borders == 0);
  CHECK(wrong <= 2);
  CHECK(static_cast<double>(cells.size()) == Approx(truth.size()).epsilon(0.002));
  CHECK(std::abs(drift_um) < 0.1);
}

TEST_CASE("windows with halos give what one run over the whole slide gives", "[pipeline]") {
  Prepared prepared({800, 608, 1.3});
  const Model model = starter_model(ModelKind::kStain);
  NetworkRunner runner(model, {"cpu", Precision::kFloat32}, silent);
  const NormalisedImage nuclear(prepared.working);
  VirtualStain stains(nuclear, runner, prepared.folder.path);
  stains.advance(prepared.pool, silent);
  const CoreGrid grid = nuclear.core_grid(runner);
  const Rect bounds = prepared.slide.info().bounds();
  const Rect whole =
      Rect{grid.first.x, grid.first.y, bounds.width + 16, bounds.height + 16}.grown(runner.grid().margin_px);
  const IntensityRange range = nuclear.range(model);
  const std::vector<float> logits =
      run_on(runner.backend(), model.network, {1, whole.height, whole.width, 1}, nuclear.sample(whole, 1.3).pixels, 2,
             InputScaling::from_range(range.low, range.high));
  const ImageF tiled = stains.sample(kCd3, bounds, 1.3), layout(whole);
  double worst = 0, brightest = 0;
  for_each_pixel(bounds, [&](int x, int y) {
    const double expected = nuclear.gate.passes({x, y, 1, 1}, 1.3) ? 255 * sigmoid(logits[2 * layout.index(x, y)]) : 0;
    if (!(std::abs(tiled.at(x, y) - expected) <= worst)) worst = std::abs(tiled.at(x, y) - expected);
    brightest = std::max(brightest, expected);
  });
  CHECK(brightest > 20);
  CHECK(worst < 0.02);
}

TEST_CASE("blended windows add up to one and hide their borders", "[pipeline]") {
  Prepared prepared({700, 600, 1.3});
  const NormalisedImage nuclear(prepared.working);
  const Rect inner{100, 150, 500, 300};
  int border = 0;
  const auto stain = [&](const Network& network) {
    Model model;
    model.pixel_size_um = 1.3;
    model.network = network;
    NetworkRunner runner(parse_model(serialise_model(model), "test"), {"cpu", Precision::kFloat32}, silent);
    REQUIRE(runner.grid().blended);
    border = nuclear.core_grid(runner).core({2, 0}).x;
    VirtualStain stains(nuclear, runner, prepared.folder.path);
    stains.advance(prepared.pool, silent);
    return stains.sample(kCd8, inner, 1.3);
  };
  Network network = with_formula_weights(hoechstgan_generator(Layout::kMutual, Norm::kInstance, 4));
  const ImageF varied = stain(network);
  const auto step_at = [&](int x) {
    double sum = 0;
    for (int y = inner.y; y < inner.bottom(); ++y) sum += std::abs(varied.at(x, y) - varied.at(x - 1, y));
    return sum;
  };
  // Window edges and the middle of an overlap, against columns that only one window covers.
  for (const int x : {-32, 0, 32, 160, 192})
    CHECK(step_at(border + x) < 0.6 * (step_at(border + 64) + step_at(border + 128)));

  for (float& weight : network.weights.at("d2.7.conv.weight").values) weight = 0;
  const double level = 255 * (std::tanh(network.weights.at("d2.7.conv.bias").values[0]) + 1) / 2;
  const ImageF flat = stain(network);
  CHECK(std::ranges::all_of(flat.pixels, [&](float value) { return std::abs(value - level) < 0.02; }));
}

TEST_CASE("a back end that fails the known-answer test is never used", "[pipeline]") {
  struct Notes final : Progress {
    std::string all;
    void note(const std::string& message) override { all += message; }
  } notes;
  const auto runner = [&](bool with_cpu) {
    std::vector<std::unique_ptr<Backend>> backends;
    backends.push_back(std::make_unique<FaultyBackend>());
    if (with_cpu) backends.push_back(make_cpu_backend(Precision::kFloat32));
    return NetworkRunner(starter_model(ModelKind::kStain), std::move(backends), 1, notes);
  };
  CHECK_THROWS_WITH(runner(false), MENTIONS("known-answer test"));
  CHECK(runner(true).backend().name() == "cpu");
  CHECK_THAT(notes.all, MENTIONS("faulty back end"));
}

TEST_CASE("a job cancelled at any point leaves an empty folder", "[pipeline]") {
  struct Cancelling final : Progress {
    std::atomic<int> calls_left;
    void advance(int64_t) override {
      if (--calls_left < 0) throw Error("cancelled");
    }
  } progress;
  const SyntheticSlide slide({300, 200, 1});
  Networks networks = make_networks();
  ThreadPool pool(2);
  const ScratchFolder folder;
  for (int calls = 0; !std::filesystem::exists(folder / "summary.json"); ++calls) {
    REQUIRE(std::filesystem::is_empty(folder.path));
    progress.calls_left = calls;
    try {
      SlideJob job({"slide", "", {slide.info().bounds(), 1}}, networks, folder.path);
      job.add_slide(slide, 0, pool, progress);
      job.finish(pool, progress);
      CHECK(calls > 4);
    } catch (const Error& error) {
      REQUIRE_THAT(error.what(), MENTIONS("cancelled"));
    }
  }
}

}  // namespace scanstain::testing
