#include "common/resample.h"

namespace scanstain {
namespace {

// Each target pixel is a box, at least one source pixel wide, laid over the source pixels.
double box_width(double step) { return std::max(1.0, step); }
double box_start(int target, double step) { return (target + 0.5) * step - box_width(step) / 2; }
int tap_count(double step) { return ceil_int(box_width(step)) + 1; }

struct Taps {
  int count;
  std::vector<int> first;
  std::vector<float> weights;

  Taps(int start, int length, double step) : count(tap_count(step)) {
    for (int target = start; target < start + length; ++target) {
      const double left = box_start(target, step), right = left + box_width(step);
      first.push_back(floor_int(left));
      for (int pixel = first.back(); pixel < first.back() + count; ++pixel) {
        const double overlap = std::min<double>(right, pixel + 1) - std::max<double>(left, pixel);
        weights.push_back(static_cast<float>(std::max(0.0, overlap) / box_width(step)));
      }
    }
  }
};

SCANSTAIN_VECTORISED ImageF resample_vertically(const ImageF& source, int top, int height, double step) {
  const Taps taps(top, height, step);
  const int width = source.rect.width;
  ImageF result({source.rect.x, top, width, height});
  for (int row = 0; row < height; ++row) {
    float* out = &result.at(source.rect.x, top + row);
    for (int tap = 0; tap < taps.count; ++tap) {
      const float weight = taps.weights[row * taps.count + tap];
      const float* in = &source.at(source.rect.x, taps.first[row] + tap);
      for (int x = 0; x < width; ++x) out[x] += weight * in[x];
    }
  }
  return result;
}

template <int kCount>  // 0 stands for any count
void filter_row(const Taps& taps, const float* in, int in_start, float* out) {
  const int count = kCount != 0 ? kCount : taps.count;
  for (size_t x = 0; x < taps.first.size(); ++x) {
    float sum = 0;
    for (int tap = 0; tap < count; ++tap) sum += taps.weights[x * count + tap] * in[taps.first[x] - in_start + tap];
    out[x] = sum;
  }
}

ImageF resample_horizontally(const ImageF& source, int left, int width, double step) {
  const Taps taps(left, width, step);
  const auto filter = taps.count == 2   ? filter_row<2>
                      : taps.count == 3 ? filter_row<3>
                      : taps.count == 4 ? filter_row<4>
                                        : filter_row<0>;
  ImageF result({left, source.rect.y, width, source.rect.height});
  for (int y = source.rect.y; y < source.rect.bottom(); ++y)
    filter(taps, &source.at(source.rect.x, y), source.rect.x, &result.at(left, y));
  return result;
}

}  // namespace

Rect resample_footprint(const Rect& target, double step) {
  const int left = floor_int(box_start(target.x, step)), top = floor_int(box_start(target.y, step));
  return {left, top, floor_int(box_start(target.right() - 1, step)) + tap_count(step) - left,
          floor_int(box_start(target.bottom() - 1, step)) + tap_count(step) - top};
}

ImageF resample(const ImageF& source, const Rect& target, double step) {
  if (step == 1) return source.cropped(target);
  // The horizontal pass does not vectorise, so it runs on whichever image has fewer rows.
  if (step > 1)
    return resample_horizontally(resample_vertically(source, target.y, target.height, step), target.x, target.width,
                                 step);
  return resample_vertically(resample_horizontally(source, target.x, target.width, step), target.y, target.height,
                             step);
}

SCANSTAIN_VECTORISED Image16 bin(const Image16& source, int factor) {
  if (factor == 1) return source;
  const Rect from = source.rect;
  Image16 result(from.tiles(factor));
  const Rect to = result.rect;
  for (int y = to.y; y < to.bottom(); ++y) {
    int done = 0;
    if (factor == 2 && 2 * y + 1 < from.bottom()) {
      const uint16_t *upper = &source.at(from.x, 2 * y), *lower = upper + from.width;
      uint16_t* out = &result.at(to.x, y);
      done = from.width / 2;
      for (ptrdiff_t x = 0; x < done; ++x)
        out[x] = static_cast<uint16_t>((upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2);
    }
    for (int x = to.x + done; x < to.right(); ++x) {
      const Rect square = from.intersection({x * factor, y * factor, factor, factor});
      size_t sum = square.area() / 2;
      for_each_pixel(square, [&](int px, int py) { sum += source.at(px, py); });
      result.at(x, y) = static_cast<uint16_t>(sum / square.area());
    }
  }
  return result;
}

SCANSTAIN_VECTORISED Image16 quantise(const ImageF& source, float scale) {
  Image16 result(source.rect);
  for (size_t i = 0; i < source.pixels.size(); ++i)
    result.pixels[i] = static_cast<uint16_t>(source.pixels[i] * scale + 0.5F);  // NOLINT: never negative
  return result;
}

}  // namespace scanstain
