#include "firmware-host/working_image.h"

namespace scanstain {
namespace {

/// A power of two, so that binning a block needs none of its neighbours.
int choose_binning(double slide_um, double model_um) {
  constexpr int kMost = WorkingImage::kBlockPx / ScratchPlane::kTilePx;
  int binning = 1;
  while (binning < kMost && 2 * binning * slide_um <= model_um * 1.001) binning *= 2;
  return binning;
}

}  // namespace

WorkingImage::WorkingImage(const SlideGrid& slide, double finest_model_um, const Path& scratch_folder)
    : slide_(slide),
      binning_(choose_binning(slide.pixel_size_um, finest_model_um)),
      patch_px_(patch_side_px(pixel_size_um())),
      pixels_(scratch_folder),
      patches_(slide.bounds.tiles(binning_ * patch_px_)) {}

void WorkingImage::add_block(const Image16& block) {
  const Image16 binned = bin(block, binning_);
  pixels_.add(binned);
  std::unique_lock lock(mutex_);
  if (idle_surveys_.empty()) idle_surveys_.push_back(std::make_unique<Survey>());
  std::unique_ptr<Survey> survey = std::move(idle_surveys_.back());
  idle_surveys_.pop_back();
  lock.unlock();
  patches_.paste(survey->add(binned, patch_px_));
  lock.lock();
  idle_surveys_.push_back(std::move(survey));
}

void WorkingImage::add_slide(const Slide& slide, int channel, ThreadPool& pool, Progress& progress,
                             const std::function<void(const Image16&)>& also) {
  progress.begin("reading", block_count());
  pool.run(block_count(), [&](int index, int) {
    const Image16 block = slide.read(channel, block_rect(index));
    add_block(block);
    if (also) also(block);
    progress.advance(1);
  });
}

Survey WorkingImage::survey() const {
  Survey total;
  for (const auto& part : idle_surveys_) total.add(*part);
  return total;
}

TissueGate WorkingImage::gate(const SlideStatistics& statistics) const {
  return {patches_, patch_px_ * pixel_size_um(), statistics};
}

ImageF WorkingImage::sample(const Rect& rect, double pixel_size_um, double outside, Shift shift) const {
  const double step = pixel_size_um / this->pixel_size_um();
  shift = {shift.x * step, shift.y * step};
  const Rect footprint = resample_footprint(rect, step, shift);
  const Image16 stored = pixels_.read(footprint.intersection(slide_.bounds.tiles(binning_)));
  return resample(stored.cropped(footprint, static_cast<float>(outside)), rect, step, shift);
}

}  // namespace scanstain
