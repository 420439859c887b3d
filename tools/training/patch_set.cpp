#include "common/error.h"
#include "io/patch_folder.h"
#include "io/slide_choices.h"
#include "model/architectures.h"
#include "tools/training/plane_stack.h"
#include "tools/training/stained_set.h"

namespace scanstain {
namespace {

/// Calls `visit(x, y)` with the centroid of each set of neighbouring pixels that share a value other than zero.
template <class Visit>
void for_each_object(Image16 mask, const Visit& visit) {
  for_each_pixel(mask.rect, [&](int first_x, int first_y) {
    const uint16_t value = std::exchange(mask.at(first_x, first_y), 0);
    if (value == 0) return;
    double sum_x = 0, sum_y = 0, area = 0;
    for (std::vector<std::pair<int, int>> open{{first_x, first_y}}; !open.empty(); ++area) {
      const auto [x, y] = open.back();
      open.pop_back();
      sum_x += x + 0.5;
      sum_y += y + 0.5;
      for (const auto& [next_x, next_y] : {std::pair(x - 1, y), {x + 1, y}, {x, y - 1}, {x, y + 1}}) {
        if (mask.at_or(next_x, next_y, 0) != value) continue;
        mask.at(next_x, next_y) = 0;
        open.emplace_back(next_x, next_y);
      }
    }
    visit(sum_x / area, sum_y / area);
  });
}

/// The paper's patches. Decoding one costs a fifth of a compact network's step, so as many as a few gigabytes of
/// scratch hold are kept decoded; the rest are decoded whenever they are read.
class PatchSet final : public StainedSet {
 public:
  PatchSet(const std::vector<Path>& folders, double pixel_size_um, const Path& scratch_folder, ThreadPool& pool)
      : native_um_(choose_pixel_size_um({}, pixel_size_um)), kept_(scratch_folder) {
    for (const Path& folder : folders) {
      const std::vector<Path> descriptions = list_patches(folder);
      const size_t first = entries_.size();
      entries_.resize(first + descriptions.size());
      pool.run(static_cast<int>(descriptions.size()),
               [&](int i, int) { entries_[first + i] = read_patch_entry(descriptions[i]); });
    }
    std::stable_sort(entries_.begin(), entries_.end(), [](const PatchEntry& a, const PatchEntry& b) {
      return std::tie(a.slide, a.y, a.x) < std::tie(b.slide, b.y, b.x);
    });
    for (const PatchEntry& entry : entries_) {
      const int slide = members.empty() ? 0 : members.back().slide + (members.back().name == entry.slide ? 0 : 1);
      members.push_back({entry.slide, slide, {}});
    }
  }

  bool is_patches() const override { return true; }
  double native_pixel_um() const override { return native_um_; }
  std::string truth(const CellThresholds&) const override {
    return "Cells are the objects in the data set's Hoechst masks, and count as really positive where their centres "
           "lie in its CD3 and CD8 masks.";
  }

  void load(double pixel_size_um, RangeRule, ThreadPool& pool, Progress& progress) override {
    pixel_um = pixel_size_um;
    native_bounds_.resize(entries_.size());
    shares_.resize(entries_.size());
    for (size_t plane = 0; plane < 3 * std::min<size_t>(entries_.size(), kKeptPatches); ++plane)
      kept_.push(kKeptBounds);
    std::array<std::atomic<bool>, 3> has_signal{};
    progress.begin("loading", std::ssize(entries_));
    pool.run(static_cast<int>(entries_.size()), [&](int image, int) {
      const PatchEntry& entry = entries_[image];
      for (int channel = 0; channel < 3; ++channel) {
        const Image16 stain = entry.read(entry.stains.at(channel));
        if (channel == kNuclearChannel) native_bounds_[image] = stain.rect;
        if (stain.rect != native_bounds_[image] || entry.read(entry.masks.at(channel)).rect != stain.rect)
          throw Error("the pictures of the patch ", entry.description.string(), " differ in size");
        add_to_fingerprint(image, channel, stain);
        if (is_kept(image)) kept_.add(3 * image + channel, stain);
        if (*std::max_element(stain.pixels.begin(), stain.pixels.end()) > 0) has_signal.at(channel) = true;
        if (channel == kNuclearChannel) shares_[image] = nucleus_share(normalised(stain), stain.rect);
      }
      members[image].bounds = bounds_at(image, pixel_um);
      progress.advance(1);
    });
    for (size_t channel = 0; channel < has_signal.size(); ++channel)
      if (!has_signal[channel]) throw Error("the ", kChannelRoles[channel], " channel is black in every patch");
  }

  ImageF read(int image, int channel, const Rect& rect) const override {
    return read_at(image, channel, rect, pixel_um);
  }

  std::vector<Place> places(int crop_px) const override {
    std::vector<Place> result;
    for (int image = 0; image < std::ssize(members); ++image) {
      const Rect& bounds = members[image].bounds;
      const int left = std::min(crop_px, bounds.width) / 2, top = std::min(crop_px, bounds.height) / 2;
      if (shares_[image] > 0)
        result.push_back({image,
                          {left, top, std::max(1, bounds.width - crop_px), std::max(1, bounds.height - crop_px)},
                          shares_[image]});
    }
    return result;
  }

  /// Each patch is alone in a window, and the windows stand in a column.
  void stain(const std::vector<Part>& parts, const Model& model, const Model&, const EngineOptions& engine,
             const StainVisitor& visitor, ThreadPool& pool, Progress& progress) const override {
    if (model.range_rule != RangeRule::kFromMean)
      progress.note(
          "Warning: these patches are normalised from the mean, and the model expects a range from the background.");
    NetworkRunner runner(checked_kind(model, ModelKind::kStain, "MODEL"), engine, progress,
                         SlideGrid{{0, 0, kPaperPatchPx, kPaperPatchPx}, model.pixel_size_um});
    const int margin = runner.grid().margin_px, halo = runner.grid().halo_px();
    const Rect window = runner.core().grown(margin).moved(margin - halo, margin - halo);
    std::vector<Rect> cores;
    for (const Part& part : parts)
      if (shares_[part.image] > 0) cores.push_back(runner.core().moved(0, part.image));
    const auto input = [&](const Rect& asked) {
      return read_at(asked.y + margin, kNuclearChannel, window, model.pixel_size_um).pixels;
    };
    const auto consume = [&](const Rect& core, std::span<const float> output) {
      const int image = core.y;
      VirtualPatch patch{image};
      for (const Stain stain : kStains) {
        ImageF levels(bounds_at(image, model.pixel_size_um));
        for_each_pixel(levels.rect, [&](int x, int y) {
          const float value = output[2 * ((y + halo) * window.width + x + halo) + stain];
          levels.at(x, y) = intensity(value, output_coding(model.network.graph, stain));
        });
        patch.stains.at(stain) = resampled(levels, model.pixel_size_um, members[image].bounds, pixel_um);
      }
      if (visitor.on_cells) visitor.on_cells(judge_cells(patch, model.cell_thresholds.radius_um));
      visitor.on_patch(patch);
    };
    progress.begin("staining", std::ssize(cores));
    runner.run(cores, {0, 1}, input, consume, pool, progress);
  }

 private:
  static constexpr int kKeptPatches = 16384;
  static constexpr Rect kKeptBounds{0, 0, kPaperPatchPx, kPaperPatchPx};

  bool is_kept(int image) const { return image < kKeptPatches && kKeptBounds.contains(native_bounds_[image]); }

  ImageF read_at(int image, int channel, const Rect& rect, double other_um) const {
    const PatchEntry& entry = entries_[image];
    const Image16 picture =
        is_kept(image) ? kept_.read<uint16_t>(3 * image + channel, resample_footprint(rect, other_um / native_um_))
                       : entry.read(entry.stains.at(channel));
    return resampled(normalised(picture), native_um_, rect, other_um);
  }

  static ImageF normalised(const Image16& picture) {
    ImageF result = picture.cropped<float>(picture.rect);
    for (float& value : result.pixels) value /= UINT8_MAX;
    return result;
  }

  static ImageF resampled(const ImageF& image, double from_um, const Rect& rect, double to_um) {
    return resample(image.cropped(resample_footprint(rect, to_um / from_um)), rect, to_um / from_um);
  }

  Rect bounds_at(int image, double other_um) const {
    const Rect bounds = native_bounds_[image].scaled(native_um_ / other_um);
    if (std::max(bounds.width, bounds.height) > kPaperPatchPx)
      throw Error("the patch ", entries_[image].description.string(), " is ", bounds.width, " x ", bounds.height,
                  " pixels at the model's ", other_um, " um, and the limit is ", kPaperPatchPx, " a side");
    return bounds;
  }

  /// Also gives the patch its masks.
  std::vector<JudgedCell> judge_cells(VirtualPatch& patch, double radius_um) const {
    const PatchEntry& entry = entries_[patch.image];
    std::array<ImageF, 2> masks;
    for (const Stain stain : kStains) {
      ImageF& mask = masks.at(stain) = normalised(entry.read(entry.masks.at(channel_of(stain))));
      for (float& value : mask.pixels) value = value > 0 ? 1 : 0;
      const Image16 rounded = quantise(resampled(mask, native_um_, members[patch.image].bounds, pixel_um), 1);
      patch.masks.at(stain) = rounded.cropped<uint8_t>(rounded.rect);
    }
    std::vector<JudgedCell> cells;
    const double scale = native_um_ / pixel_um;
    for_each_object(entry.read(entry.masks[kNuclearChannel]), [&](double x, double y) {
      JudgedCell cell{patch.image,
                      static_cast<float>((entry.x + x) * scale),
                      static_cast<float>((entry.y + y) * scale),
                      {},
                      {true, true}};
      for (const Stain stain : kStains) {
        cell.scores.at(stain) =
            static_cast<float>(disc_mean(patch.stains.at(stain), x * scale, y * scale, radius_um / pixel_um));
        cell.positive.at(stain) = cell.positive[kCd3] && masks.at(stain).at(floor_int(x), floor_int(y)) > 0;
      }
      cells.push_back(cell);
    });
    return cells;
  }

  const double native_um_;
  PlaneStack kept_;
  std::vector<PatchEntry> entries_;
  std::vector<Rect> native_bounds_;
  std::vector<float> shares_;  // of nuclei
};

}  // namespace

std::unique_ptr<StainedSet> open_patch_set(const std::vector<Path>& folders, double pixel_size_um,
                                           const Path& scratch_folder, ThreadPool& pool) {
  return std::make_unique<PatchSet>(folders, pixel_size_um, scratch_folder, pool);
}

}  // namespace scanstain
