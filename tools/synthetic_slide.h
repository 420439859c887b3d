#pragma once

#include "common/progress.h"
#include "common/thread_pool.h"
#include "io/slide.h"

namespace scanstain {

struct SyntheticSettings {
  int width = 4096, height = 3072;
  double pixel_size_um = 0.5;
  double spacing_um = 10.4;  ///< Between neighbouring nuclei.
  bool with_stains = false;  ///< Adds CD3 and CD8 channels, as rings around the small round nuclei.
  uint32_t seed = 1;
};

/// A made-up 16-bit slide of any size, drawn on demand: an island of nuclei on glass, with a camera's offset and noise.
class SyntheticSlide final : public Slide {
 public:
  struct Blob {
    double x_um, y_um;
    float long_radius_um, short_radius_um, angle, brightness;
    bool cd3, cd8;
  };

  explicit SyntheticSlide(const SyntheticSettings& settings);
  const SlideInfo& info() const override { return info_; }
  Image16 read(int channel, const Rect& region) const override;

  /// The nuclei that may touch `region`.
  std::vector<Blob> nuclei_near(const Rect& region) const;
  int64_t count_nuclei() const;

 private:
  Rect lattice_near(const Rect& region) const;
  std::optional<Blob> nucleus_at(int column, int row) const;
  float smooth_field(uint32_t stream, double x, double y) const;
  void draw(const Blob& blob, int channel, ImageF& light) const;

  SyntheticSettings settings_;
  SlideInfo info_;
};

}  // namespace scanstain
