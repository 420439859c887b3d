#include "firmware-host/pictures/atlas.h"

namespace scanstain {
namespace {

/// The planes lie one below another in one file. Each has room for 10 m of stage both ways, at 0.6 um a pixel.
constexpr int kPlanePx = 1 << 25;
constexpr Rect kPlane{-kPlanePx / 2, -kPlanePx / 2, kPlanePx, kPlanePx};

Rect stacked(int channel, int level, const Rect& rect) { return rect.moved(0, (3 * level + channel) * kPlanePx); }

}  // namespace

Image16 Atlas::read(int channel, int level, const Rect& rect) const {
  if (!kPlane.contains(rect)) return Image16(rect);
  Image16 image = pixels_.read(stacked(channel, level, rect));
  image.rect = rect;
  return image;
}

void Atlas::write(int channel, int level, Image16 image) {
  if (!kPlane.contains(image.rect)) return;
  image.rect = stacked(channel, level, image.rect);
  pixels_.paste(image);
}

bool Atlas::is_blank(const Rect& rect) const {
  return pixels_.is_blank(stacked(0, 0, rect)) && pixels_.is_blank(stacked(1, 0, rect)) &&
         pixels_.is_blank(stacked(2, 0, rect));
}

void Atlas::paint(SlidePicture::Planes planes) {
  const std::lock_guard lock(painting_);
  for (int channel = 0; channel < std::ssize(planes); ++channel) {
    Rect changed = planes[channel].rect;
    write(channel, 0, std::move(planes[channel]));
    for (int level = 1; level < kLevels; ++level) {
      changed = changed.tiles(2);
      write(channel, level, bin(read(channel, level - 1, changed.scaled(2)), 2));
    }
  }
}

}  // namespace scanstain
