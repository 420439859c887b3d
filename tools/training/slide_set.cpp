#include "common/error.h"
#include "io/slide_choices.h"
#include "model/architectures.h"
#include "tools/training/plane_stack.h"
#include "tools/training/stained_set.h"

namespace scanstain {
namespace {

constexpr double kDefaultPositiveShare = 2.0 / 9;  // from the background to white, whatever the model's rule
constexpr int kPlacePx = 64, kTilePx = ScratchPlane::kTilePx;

/// Passes on the chance to cancel, and nothing else.
struct Cancellable final : Progress {
  Progress& outer;

  explicit Cancellable(Progress& of) : outer(of) {}
  void advance(int64_t) override { outer.advance(0); }
};

/// Slide files, whose three channels are resampled once into scratch planes.
class SlideSet final : public StainedSet {
 public:
  SlideSet(const DataChoices& choices, const Path& scratch_folder)
      : choices_(choices), scratch_folder_(scratch_folder), planes_(scratch_folder) {
    int slide = 0;
    for (const Path& given : choices.slides)
      for (const Path& path : slide_files(given)) add_file(path, slide++);
    for (const std::vector<Path>& group : choices.groups) {
      for (const Path& given : group)
        for (const Path& path : slide_files(given)) add_file(path, slide);
      ++slide;
    }
  }

  bool is_patches() const override { return false; }
  double native_pixel_um() const override { return files_.front().grid.pixel_size_um; }
  std::string truth(const CellThresholds& thresholds) const override {
    return text("A cell counts as really positive where the real stain's mean within ", thresholds.radius_um,
                " um reaches ",
                choices_.positive_level ? text("grey level ", *choices_.positive_level)
                                        : "2/9 of the way from its background to white",
                ": a threshold, not a person's label.");
  }

  void load(double pixel_size_um, RangeRule rule, ThreadPool& pool, Progress& progress) override {
    pixel_um = pixel_size_um;
    for (size_t i = 0; i < files_.size(); ++i) {
      members[i].bounds = files_[i].grid.bounds_at(pixel_um);
      for (size_t channel = 0; channel < kChannelRoles.size(); ++channel) planes_.push(members[i].bounds);
    }
    progress.begin("loading", 3 * std::ssize(files_));
    for (int first = 0, end = 0; first < std::ssize(files_); first = end) {
      while (end < std::ssize(files_) && members[end].slide == members[first].slide) ++end;
      for (int channel = 0; channel < 3; ++channel) load_channel(first, end, channel, rule, pool, progress);
      for (int image = first; image < end; ++image) weigh_places(image, pool);
    }
  }

  ImageF read(int image, int channel, const Rect& rect) const override {
    ImageF plane = planes_.read<float>(3 * image + channel, rect);
    const IntensityRange& range = files_[image].ranges.at(channel);
    const auto low = static_cast<float>(range.low), scale = static_cast<float>(1 / (range.high - range.low));
    for (float& value : plane.pixels) value = std::max(0.F, (value - low) * scale);
    return plane;
  }

  std::vector<Place> places(int) const override {
    std::vector<Place> result;
    for (int image = 0; image < std::ssize(files_); ++image) {
      const Image<float>& weights = files_[image].weights;
      for_each_pixel(weights.rect, [&](int column, int row) {
        if (weights.at(column, row) > 0)
          result.push_back({image, members[image].bounds.tile(column, row, kPlacePx), weights.at(column, row),
                            members[image].gain_alone});
      });
    }
    return result;
  }

  void stain(const std::vector<Part>& parts, const Model& model, const Model& nucleus_model,
             const EngineOptions& engine, const StainVisitor& visitor, ThreadPool& pool,
             Progress& progress) const override {
    Networks networks(model, nucleus_model, engine, progress);
    progress.begin("staining", std::ssize(parts));
    for (const Part& part : parts) {
      stain_part(part, networks, visitor, pool, progress);
      progress.advance(1);
    }
  }

 private:
  struct SourceScene {
    Path path;
    int scene;
    PlaneChoice plane;
    std::array<int, 3> channels;
    SlideGrid grid;
    std::array<IntensityRange, 3> ranges;
    std::array<double, 3> positive_levels;
    Image<float> weights;  // for each place

    SceneSlide open(int threads) const { return {Scene(open_slide_file(path), scene), plane, threads}; }
  };

  /// A file's scenes are parts of one slide.
  void add_file(const Path& path, int slide) try {
    const SlideFile file = open_slide_file(path);
    for (const int scene : file.specimens()) {
      const SlideInput input(file, scene, choices_.reading);
      const SlideInfo& info = input.slide->info();
      const std::array channels{input.channel, choose_marker_channel(info, "CD3", choices_.cd3_channel, "--cd3"),
                                choose_marker_channel(info, "CD8", choices_.cd8_channel, "--cd8")};
      if (channels[0] == channels[1] || channels[0] == channels[2] || channels[1] == channels[2])
        throw Error("the nuclear, CD3 and CD8 channels must be three different ones");
      files_.push_back({path, scene, input.plane, channels, {info.bounds(), input.pixel_size_um}});
      members.push_back(
          {path.filename().string() + (input.is_one_of_several ? ' ' + scene_label(scene) : ""), slide, {}});
    }
  } catch (const Error& error) {
    throw Error("cannot use ", path.string(), ": ", error.what());
  }

  /// One for all images of a slide, since they share their statistics.
  GreyScale shared_scale(int first, int end, int channel, int threads) const {
    ValueSurvey values;
    for (int image = first; image < end; ++image)
      values.add(files_[image].open(threads).survey(files_[image].channels.at(channel)));
    return values.scale();
  }

  Survey store_plane(int image, int channel, const GreyScale& scale, ThreadPool& pool, Progress& progress) {
    // So that the network also learns to leave glass black, where it is near enough to tissue for the device to run.
    constexpr float kNearTissueWeight = 0.004F;
    SourceScene& file = files_[image];
    Cancellable quiet(progress);
    WorkingImage working(file.grid, pixel_um, scratch_folder_);
    SceneSlide slide = file.open(pool.workers());
    slide.fix_grey_scale(file.channels.at(channel), scale);
    working.add_slide(slide, file.channels.at(channel), pool, quiet);
    const Rect& bounds = members[image].bounds;
    pool.run(bounds.tile_count(kTilePx), [&](int tile, int) {
      const Image16 pixels = quantise(working.sample(bounds.tile(tile, kTilePx), pixel_um, 0), 1);
      add_to_fingerprint(image, channel, pixels);
      planes_.add(3 * image + channel, pixels);
      quiet.advance(0);
    });
    Survey survey = working.survey();
    if (channel != kNuclearChannel) return survey;
    const Levels levels = rounded_levels(fit_statistics(survey));
    const TissueGate gate = working.gate(levels);
    file.weights = Image<float>(bounds.tiles(kPlacePx));
    for_each_pixel(file.weights.rect, [&](int column, int row) {
      if (levels.has_signal && gate.passes(bounds.tile(column, row, kPlacePx), pixel_um))
        file.weights.at(column, row) = kNearTissueWeight;
    });
    return survey;
  }

  void load_channel(int first, int end, int channel, RangeRule rule, ThreadPool& pool, Progress& progress) {
    Survey survey;
    std::vector<SlideStatistics> alone;
    const GreyScale scale = shared_scale(first, end, channel, pool.workers());
    for (int image = first; image < end; ++image) {
      const Survey own = store_plane(image, channel, scale, pool, progress);
      alone.push_back(fit_statistics(own));
      survey.add(own);
      progress.advance(1);
    }
    const SlideStatistics statistics = fit_statistics(survey);
    if (!statistics.has_signal)
      throw Error("the ", kChannelRoles.at(channel), " channel of ", files_[first].path.string(),
                  " shows only glass or noise; leave that slide out");
    IntensityRange range = statistics.range(rule);
    if (channel != kNuclearChannel && choices_.stain_white) range.high = scale.level(*choices_.stain_white);
    if (!(range.high > range.low))
      throw Error("--stain-white must be above ", range.low / scale.gain - scale.offset, ", where the range of ",
                  kChannelRoles.at(channel), " starts");
    for (int image = first; image < end; ++image) {
      files_[image].ranges.at(channel) = range;
      files_[image].positive_levels.at(channel) =
          choices_.positive_level ? scale.level(*choices_.positive_level)
                                  : std::lerp(statistics.background, range.high, kDefaultPositiveShare);
      if (const SlideStatistics& own = alone[image - first]; channel == kNuclearChannel && own.has_signal)
        members[image].gain_alone = static_cast<float>(1 / std::max(0.1, range.normalise(own.range(rule).high)));
    }
  }

  void weigh_places(int image, ThreadPool& pool) {
    const Rect& bounds = members[image].bounds;
    pool.run(bounds.tile_count(kTilePx), [&](int tile, int) {
      const ImageF nuclear = read(image, kNuclearChannel, bounds.tile(tile, kTilePx));
      for_each_pixel(nuclear.rect.tiles(kPlacePx), [&](int column, int row) {
        const Rect place = bounds.tile(column, row, kPlacePx);
        if (float& weight = files_[image].weights.at(column, row); weight > 0)
          weight += nucleus_share(nuclear, place) * static_cast<float>(place.area()) / (kPlacePx * kPlacePx);
      });
    });
  }

  /// Reads the real stains at one tile's cells, and draws the positive ones' nuclei into `masks`.
  std::vector<JudgedCell> judge_cells(const Part& part, const SlideAnalysis& analysis, int tile, double radius_um,
                                      PlaneStack& masks) const {
    const std::vector<Cell> cells = analysis.cells(tile);
    if (cells.empty()) return {};
    const std::vector<Nucleus> nuclei = analysis.nuclei.nuclei(tile);
    const SourceScene& file = files_[part.image];
    const double cell_scale = file.grid.pixel_size_um / pixel_um,
                 outline_scale = analysis.nuclei.pixel_size_um() / pixel_um;
    const Rect reach = analysis.nuclei.tile_rect(tile)
                           .grown(ceil_int(kLongestRayPx))
                           .scaled(outline_scale)
                           .grown(ceil_int(radius_um / pixel_um))
                           .intersection(members[part.image].bounds);
    std::vector<JudgedCell> judged;
    judged.reserve(cells.size());
    for (const Cell& cell : cells)
      judged.push_back(
          {part.image,
           static_cast<float>(cell.centroid.x * cell_scale),
           static_cast<float>(cell.centroid.y * cell_scale),
           {static_cast<float>(cell.cd3 / VirtualStain::kWhite), static_cast<float>(cell.cd8 / VirtualStain::kWhite)},
           {true, true}});
    std::vector<PixelRun> runs;
    for (const Stain stain : kStains) {
      const ImageF real = planes_.read<float>(3 * part.image + channel_of(stain), reach);
      const double level = file.positive_levels.at(channel_of(stain));
      Image16 mask(reach);
      for (size_t i = 0; i < judged.size(); ++i) {
        JudgedCell& cell = judged[i];
        cell.positive.at(stain) =
            cell.positive[kCd3] && disc_mean(real, cell.x_px, cell.y_px, radius_um / pixel_um) >= level;
        if (!cell.positive.at(stain)) continue;
        rasterise(nuclei[i], outline_scale, reach, runs);
        for (const PixelRun& run : runs)
          for (int x = run.left; x < run.right; ++x) mask.at(x, run.y) = 1;
      }
      masks.add(stain, mask);
    }
    const Rect& bounds = members[part.image].bounds;
    std::erase_if(judged, [&](const JudgedCell& cell) {
      return !part.rect.contains(std::min(floor_int(cell.x_px), bounds.width - 1),
                                 std::min(floor_int(cell.y_px), bounds.height - 1));
    });
    return judged;
  }

  /// The whole file is analysed with its own statistics, as `scanstain stain` would, and the part is reported.
  void stain_part(const Part& part, Networks& networks, const StainVisitor& visitor, ThreadPool& pool,
                  Progress& progress) const {
    constexpr int kThinnestPatchPx = 32;
    const SourceScene& file = files_[part.image];
    Cancellable quiet(progress);
    WorkingImage working(file.grid, networks.finest_pixel_um(), scratch_folder_);
    working.add_slide(file.open(pool.workers()), file.channels[kNuclearChannel], pool, quiet);
    SlideAnalysis analysis(NormalisedImage(working), networks, scratch_folder_);
    analysis.stains.advance(pool, quiet);
    PlaneStack masks(scratch_folder_);
    if (visitor.on_cells) {
      for (size_t i = 0; i < kStains.size(); ++i) masks.push(members[part.image].bounds);
      analysis.nuclei.advance(pool, quiet);
      pool.run(analysis.nuclei.tile_count(), [&](int tile, int) {
        visitor.on_cells(judge_cells(part, analysis, tile, networks.stain.model().cell_thresholds.radius_um, masks));
        quiet.advance(0);
      });
    }
    const Rect grid = part.rect.moved(-part.rect.x, -part.rect.y);
    pool.run(grid.tile_count(kPaperPatchPx), [&](int index, int) {
      const Rect rect = grid.tile(index, kPaperPatchPx).moved(part.rect.x, part.rect.y);
      const bool is_sliver =
          rect.width < std::min(kThinnestPatchPx, grid.width) || rect.height < std::min(kThinnestPatchPx, grid.height);
      if (!analysis.nuclear.gate.passes(rect, pixel_um) || (is_sliver && visitor.on_cells)) return;
      VirtualPatch patch{part.image};
      for (const Stain stain : kStains) {
        patch.stains.at(stain) = analysis.stains.sample(stain, rect, pixel_um);
        for (float& value : patch.stains.at(stain).pixels) value /= VirtualStain::kWhite;
        if (visitor.on_cells) patch.masks.at(stain) = masks.read<uint8_t>(stain, rect);
      }
      visitor.on_patch(patch);
      quiet.advance(0);
    });
  }

  const DataChoices choices_;
  const Path scratch_folder_;
  std::vector<SourceScene> files_;
  PlaneStack planes_;  // three for each file
};

}  // namespace

std::unique_ptr<StainedSet> open_slide_set(const DataChoices& choices, const Path& scratch_folder) {
  return std::make_unique<SlideSet>(choices, scratch_folder);
}

}  // namespace scanstain
