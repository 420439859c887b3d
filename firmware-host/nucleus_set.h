#pragma once

#include "firmware-host/network_runner.h"
#include "firmware-host/normalised_image.h"

namespace scanstain {

/// Every nucleus of a slide, once, kept on disk by tile. Coordinates are the model's pixels. A nucleus belongs to the
/// tile in which its rays start, and ids run from 1 through the tiles in raster order.
class NucleusSet {
 public:
  NucleusSet(const NormalisedImage& nuclear, NetworkRunner& runner, const Path& scratch_folder, ThreadPool& pool,
             Progress& progress);

  double pixel_size_um() const { return pixel_size_um_; }
  int64_t count() const { return first_ids_.back() - 1; }
  int tile_count() const { return static_cast<int>(final_.rect.area()); }
  Rect tile_rect(int tile) const;
  /// The tiles that own nuclei which may reach into `rect`.
  std::vector<int> tiles_near(const Rect& rect) const;
  int64_t first_id(int tile) const { return first_ids_[tile]; }
  /// In raster order. Outlines stay within the slide.
  std::vector<Nucleus> nuclei(int tile) const { return load(final_.pixels[tile]); }

  /// Ids on the slide's own grid; 0 is the background, and the stronger nucleus takes a shared pixel.
  Image<int> labels(const Rect& rect) const;

 private:
  struct Stored {
    uint64_t offset = 0, count = 0;
  };

  Stored store(const std::vector<Nucleus>& nuclei);
  std::vector<Nucleus> load(const Stored& stored) const;
  std::vector<Nucleus> settle_borders(int tile, const Image<Stored>& found, double overlap) const;

  SlideGrid slide_;
  double pixel_size_um_;
  CoreGrid grid_;
  File file_;
  Image<Stored> final_;
  std::vector<int64_t> first_ids_;
};

}  // namespace scanstain
