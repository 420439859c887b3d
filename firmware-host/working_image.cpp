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
      stored_(slide.bounds.tiles(binning_)),
      added_(slide.bounds.tiles(kBlockPx)),
      pixels_(scratch_folder),
      patches_(slide.bounds.tiles(binning_ * patch_px_)) {}

void WorkingImage::add_block(const Image16& block) {
  const Image16 binned = bin(block, binning_);
  pixels_.add(binned);
  survey_pixels(binned);
  add_empty_block(block.rect);
}

void WorkingImage::add_empty_block(const Rect& block) { added_.at(block.x / kBlockPx, block.y / kBlockPx) = 1; }

void WorkingImage::add_whole(const Image16& image) {
  const Image16 binned = bin(image, binning_);
  pixels_.add(binned);
  survey_pixels(binned.cropped(stored_));
  stored_ = binned.rect;
  added_ = Image<uint8_t>(added_.rect, 1);
}

void WorkingImage::trim(const Rect& bounds) {
  slide_.bounds = bounds;
  stored_ = bounds.tiles(binning_);
  added_ = added_.cropped(bounds.tiles(kBlockPx));
  patches_ = patches_.cropped(bounds.tiles(binning_ * patch_px_));
}

void WorkingImage::survey_pixels(const Image16& binned) {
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
    const Image16 block = slide.read(channel, sweep_block(slide_.bounds, index));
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

bool WorkingImage::has_blocks(const Rect& rect, double pixel_size_um) const {
  bool all = true;
  for_each_pixel(rect.scaled(pixel_size_um / slide_.pixel_size_um).tiles(kBlockPx).intersection(added_.rect),
                 [&](int column, int row) { all &= added_.at(column, row) != 0; });
  return all;
}

ImageF WorkingImage::sample(const Rect& rect, double pixel_size_um, double outside, Shift shift) const {
  const double step = pixel_size_um / this->pixel_size_um();
  shift = {shift.x * step, shift.y * step};
  const Rect footprint = resample_footprint(rect, step, shift);
  const Image16 stored = pixels_.read(footprint.intersection(stored_));
  return resample(stored.cropped(footprint, static_cast<float>(outside)), rect, step, shift);
}

}  // namespace scanstain
