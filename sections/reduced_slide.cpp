#include "sections/reduced_slide.h"

#include "common/resample.h"

namespace scanstain {

int binning_for(double step) {
  int binning = 1;
  while (2 * binning <= step * (1 + 1e-9) && binning < kSweepBlockPx) binning *= 2;
  return binning;
}

ReducedSlide::ReducedSlide(const ColourSlide& slide, double step, const Path& scratch_folder, ThreadPool& pool,
                           Progress& progress)
    : slide_bounds_(slide.info().bounds()),
      step_(step),
      binning_(binning_for(step)),
      white_(static_cast<float>(slide.white())) {
  for (int colour = 0; colour < 3; ++colour) planes_.emplace_back(scratch_folder);
  const int blocks = slide_bounds_.tile_count(kSweepBlockPx);
  progress.begin("reading", blocks);
  pool.run(blocks, [&](int block, int) {
    const Colours colours = slide.read(sweep_block(slide_bounds_, block));
    for (size_t colour = 0; colour < 3; ++colour) planes_[colour].paste(bin(colours.at(colour), binning_));
    progress.advance(1);
  });
}

std::vector<float> ReducedSlide::sample(const Rect& rect) const {
  const Rect footprint = resample_footprint(rect, step_ / binning_);
  std::vector<float> colours(3 * rect.area());
  for (size_t colour = 0; colour < 3; ++colour) {
    const Image16 stored = planes_[colour].read(footprint.intersection(slide_bounds_.tiles(binning_)));
    const ImageF plane = resample(stored.cropped<float>(footprint, white_), rect, step_ / binning_);
    for (size_t i = 0; i < plane.pixels.size(); ++i) colours[3 * i + colour] = plane.pixels[i] / white_;
  }
  return colours;
}

bool shows_tissue(const std::vector<float>& colours) {
  // Glass and black are grey, though glass may be tinted by a few percent. No stain is.
  constexpr float kLeastTint = 0.06F;
  for (size_t i = 0; i < colours.size(); i += 3) {
    const auto [darkest, brightest] = std::minmax({colours[i], colours[i + 1], colours[i + 2]});
    if (brightest - darkest > kLeastTint) return true;
  }
  return false;
}

}  // namespace scanstain
