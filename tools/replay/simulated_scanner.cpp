#include "tools/replay/simulated_scanner.h"

#include <numeric>

namespace scanstain {
namespace {

SCANSTAIN_VECTORISED void shade(Image16& frame, const ImageF& light, float dark_level) {
  for (size_t i = 0; i < frame.pixels.size(); ++i) {
    const float level = dark_level + (static_cast<float>(frame.pixels[i]) - dark_level) * light.pixels[i];
    frame.pixels[i] = static_cast<uint16_t>(level + 0.5F);  // NOLINT: never negative
  }
}

}  // namespace

SimulatedScanner::SimulatedScanner(const Slide& slide, int channel, double pixel_size_um,
                                   const ScannerSettings& settings)
    : slide_(slide),
      channel_(channel),
      pixel_size_um_(pixel_size_um),
      settings_(settings),
      rects_(cut_into_frames(slide.info().bounds(), settings.frame_width, settings.frame_height, settings.overlap)),
      columns_(static_cast<int>(std::ranges::count_if(rects_, [](const Rect& rect) { return rect.y == 0; }))) {
  if (settings.shading == 0) return;
  light_ = ImageF({0, 0, rects_.front().width, rects_.front().height});
  for_each_pixel(light_.rect, [&](int x, int y) { light_.at(x, y) = transmission(x + 0.5, y + 0.5); });
}

/// The cosine-fourth law, about a point a little off the centre.
float SimulatedScanner::transmission(double x_px, double y_px) const {
  const double width = rects_.front().width, height = rects_.front().height;
  const double dx = x_px - 0.53 * width, dy = y_px - 0.48 * height;
  const double radius_squared = 4 * (dx * dx + dy * dy) / (width * width + height * height);
  return static_cast<float>(std::pow(1 + (1 / std::sqrt(1 - settings_.shading) - 1) * radius_squared, -2));
}

std::vector<int> SimulatedScanner::scan_order() const {
  std::vector<int> order(rects_.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](int index) -> std::pair<int64_t, int> {
    const int row = index / columns_, column = index % columns_;
    if (settings_.order == "serpentine") return {row, row % 2 == 0 ? column : -column};
    if (settings_.order == "comb") return {column, row};
    return {settings_.order == "shuffled" ? hashed_bits(hashed_bits(settings_.seed, 0), index) : 0, index};
  };
  std::sort(order.begin(), order.end(), [&](int a, int b) { return rank(a) < rank(b); });
  return order;
}

std::vector<int> SimulatedScanner::spread_frames(int count) const {
  count = std::min(count, frame_count());
  const int rows = frame_count() / columns_;
  std::vector<int> chosen;
  for (int i = 0; i < count; ++i) {
    const double across = std::fmod(0.5 + i * std::numbers::phi, 1.0), down = (i + 0.5) / count;
    int index = floor_int(down * rows) * columns_ + floor_int(across * columns_);
    while (std::ranges::contains(chosen, index)) index = (index + 1) % frame_count();
    chosen.push_back(index);
  }
  return chosen;
}

wire::Field SimulatedScanner::field(int index) const {
  wire::Field field = field_at(index, rects_[index], pixel_size_um_);
  const StagePoint stage = settings_.orientation.to_stage({field.x_um(), field.y_um()});
  field.set_x_um(settings_.origin_um.x + stage.x);
  field.set_y_um(settings_.origin_um.y + stage.y);
  return field;
}

Image16 SimulatedScanner::expose(int index) const {
  Random random(settings_.seed, index + 1);
  Rect seen = rects_[index];
  const auto missed = [&](int position, int room) {
    return std::clamp(position + random.below(2 * settings_.jitter_px + 1) - settings_.jitter_px, 0, room);
  };
  seen.x = missed(seen.x, slide_.info().width - seen.width);
  seen.y = missed(seen.y, slide_.info().height - seen.height);
  Image16 frame = slide_.read(channel_, seen);
  frame.rect = {0, 0, seen.width, seen.height};
  if (settings_.shading != 0) shade(frame, light_, static_cast<float>(settings_.dark_level));
  return frame;
}

}  // namespace scanstain
