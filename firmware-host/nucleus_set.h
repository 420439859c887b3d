#pragma once

#include "firmware-host/normalised_image.h"

namespace scanstain {

/// Every nucleus of a slide, once, kept on disk by tile. Coordinates are the model's pixels. A nucleus belongs to the
/// tile in which its rays start, and ids run from 1 through the tiles in raster order.
class NucleusSet {
 public:
  NucleusSet(const NormalisedImage& nuclear, NetworkRunner& runner, const Path& scratch_folder);

  /// Runs windows whose pixels are in, and settles the tiles whose neighbours have run. Returns whether it found work.
  bool advance(ThreadPool& pool, Progress& progress, Quota quota = {});
  /// Follows the working image's `trim`. Tiles are numbered anew, except for those that have their first id.
  void trim();
  bool is_settled(int tile) const { return unsettled_.has_taken({tile % tiles().width, tile / tiles().width, 1, 1}); }

  double pixel_size_um() const { return runner_.model().pixel_size_um; }
  /// Their columns and rows, which start at 0.
  const Rect& tiles() const { return final_.rect; }
  int tile_count() const { return static_cast<int>(tiles().area()); }
  Rect tile_rect(int tile) const { return grid_.core({tile % tiles().width, tile / tiles().width}); }
  /// The tiles that own nuclei which may reach into `rect`.
  std::vector<int> tiles_near(const Rect& rect) const;
  /// Of a settled tile, in raster order. Outlines stay within the slide.
  std::vector<Nucleus> nuclei(int tile) const { return load(final_.pixels[tile]); }
  /// Known once all earlier tiles are settled.
  std::optional<int64_t> first_id(int tile) const;

  /// These two need every tile to be settled.
  int64_t count() const { return first_ids_.back() - 1; }
  /// Ids on the slide's own grid; 0 is the background, and the stronger nucleus takes a shared pixel.
  Image<int> labels(const Rect& rect) const;
  /// All of them, as an OME-TIFF on the slide's grid.
  void write_labels(File& file, const SlideInfo& grid, ThreadPool& pool, Progress& progress) const;

 private:
  struct Stored {
    uint64_t offset = 0, count = 0;
  };

  Stored store(const std::vector<Nucleus>& nuclei);
  std::vector<Nucleus> load(const Stored& stored) const;
  void keep_found(const Rect& core, std::span<const float> map);
  std::vector<Nucleus> settle_borders(TileIndex tile) const;

  NormalisedImage nuclear_;
  NetworkRunner& runner_;
  CoreGrid grid_;
  File file_;
  Image<Stored> found_, final_;
  Backlog not_run_, unsettled_;
  std::vector<int64_t> first_ids_{1};
};

}  // namespace scanstain
