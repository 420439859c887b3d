#pragma once

#include "firmware-host/slide_analysis.h"
#include "io/slide_input.h"
#include "model/train/stain_sampler.h"

// Images with real stains, to train on or to measure a model by.
namespace scanstain {

constexpr int kNuclearChannel = 0;
constexpr int channel_of(Stain stain) { return 1 + stain; }
inline constexpr std::array kStains{kCd3, kCd8};
inline constexpr std::array kChannelRoles{"nuclear", "CD3", "CD8"};

/// What the user said about the images. Empty fields are taken from the files.
struct DataChoices {
  std::vector<Path> slides;               ///< Files, folders of files, or folders of patches.
  std::vector<std::vector<Path>> groups;  ///< Each is the files or folders of one slide.
  ReadChoices reading;
  std::string cd3_channel, cd8_channel;
  std::optional<double> stain_white, positive_level;  ///< In the files' own values.

  /// Throws if there are none.
  std::vector<Path> paths() const;
};

/// A rectangle of an image.
struct Part {
  int image;
  Rect rect;
};

struct JudgedCell {
  int image;
  float x_px, y_px;
  std::array<float, 2> scores;   ///< The virtual stains' means, on [0, 1].
  std::array<bool, 2> positive;  ///< Really so. CD8+ cells are also CD3+.
};

/// Up to 256 x 256 pixels of a model's virtual stains, on [0, 1].
struct VirtualPatch {
  int image;
  std::array<ImageF, 2> stains;
  std::array<Image<uint8_t>, 2> masks;  ///< Of the really positive cells; empty unless cells were asked for.
};

/// Both are called from the workers, in any order. Without `on_cells`, cells are not looked for.
struct StainVisitor {
  std::function<void(const VirtualPatch&)> on_patch;
  std::function<void(const std::vector<JudgedCell>&)> on_cells;
};

/// Pixels stay on disk. Coordinates are at the pixel size that was given to `load`.
class StainedSet {
 public:
  struct Member {
    std::string name;
    int slide;  ///< Numbered from 0, in the members' order.
    Rect bounds;
    float gain_alone = 1;  ///< As in `Place`.
  };

  virtual ~StainedSet() = default;
  /// Whether the members are small patches in raster order, normalised from the mean already.
  virtual bool is_patches() const = 0;
  virtual double native_pixel_um() const = 0;
  /// How a cell comes to count as really positive, as a sentence.
  virtual std::string truth(const CellThresholds& thresholds) const = 0;

  /// Reads every image once. Throws if one is damaged, or if a slide lacks a stain. The calls below need it.
  virtual void load(double pixel_size_um, RangeRule rule, ThreadPool& pool, Progress& progress) = 0;
  /// As `StainSampler::Reader`, with zeros outside the image. Any thread may call it.
  virtual ImageF read(int image, int channel, const Rect& rect) const = 0;
  /// For crops of `crop_px`, weighted by their share of nuclei. Glass and empty patches have none.
  virtual std::vector<Place> places(int crop_px) const = 0;
  /// Runs a model as the device would. Patches without tissue are left out.
  virtual void stain(const std::vector<Part>& parts, const Model& model, const Model& nucleus_model,
                     const EngineOptions& engine, const StainVisitor& visitor, ThreadPool& pool,
                     Progress& progress) const = 0;

  /// For each member, all of it.
  std::vector<Part> whole() const;
  int slide_count() const { return members.back().slide + 1; }

  std::vector<Member> members;
  double pixel_um = 0;
  std::atomic<uint32_t> fingerprint = 0;  ///< Of the pixels and their order.

 protected:
  void add_to_fingerprint(int image, int channel, const Image16& pixels);
};

/// The share of a nuclear image's pixels within `rect` that lie on nuclei.
float nucleus_share(const ImageF& normalised, const Rect& rect);

/// Opens every file and reads no pixels, so that a bad one is reported before any long work. In a folder with the
/// paper's layout it takes `subset`, "train" or "test".
std::unique_ptr<StainedSet> open_stained_set(const DataChoices& choices, const char* subset, const Path& scratch_folder,
                                             ThreadPool& pool);
std::unique_ptr<StainedSet> open_slide_set(const DataChoices& choices, const Path& scratch_folder);
std::unique_ptr<StainedSet> open_patch_set(const std::vector<Path>& folders, double pixel_size_um,
                                           const Path& scratch_folder, ThreadPool& pool);

/// A folder's slides in order of name, or the file itself. PNG and JPEG files count only if there is no other kind.
/// Throws if a folder has none.
std::vector<Path> slide_files(const Path& path);

}  // namespace scanstain
