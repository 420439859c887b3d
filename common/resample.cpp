#include "common/resample.h"

namespace scanstain {
namespace {

// Each target pixel is a box, at least one source pixel wide, laid over the source pixels.
double box_width(double step) { return std::max(1.0, step); }
double box_start(int target, double step, double shift) { return shift + (target + 0.5) * step - box_width(step) / 2; }
int tap_count(double step) { return ceil_int(box_width(step)) + 1; }

struct Taps {
  int count;
  std::vector<int> first;
  std::vector<float> weights;

  Taps(int start, int length, double step, double shift) : count(tap_count(step)) {
    for (int target = start; target < start + length; ++target) {
      const double left = box_start(target, step, shift), right = left + box_width(step);
      first.push_back(floor_int(left));
      for (int pixel = first.back(); pixel < first.back() + count; ++pixel) {
        const double overlap = std::min<double>(right, pixel + 1) - std::max<double>(left, pixel);
        weights.push_back(static_cast<float>(std::max(0.0, overlap) / box_width(step)));
      }
    }
  }
};

SCANSTAIN_VECTORISED ImageF resample_vertically(const ImageF& source, int top, int height, double step, double shift) {
  const Taps taps(top, height, step, shift);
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

ImageF resample_horizontally(const ImageF& source, int left, int width, double step, double shift) {
  const Taps taps(left, width, step, shift);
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

Rect resample_footprint(const Rect& target, double step, Shift shift) {
  const int left = floor_int(box_start(target.x, step, shift.x)), top = floor_int(box_start(target.y, step, shift.y));
  return {left, top, floor_int(box_start(target.right() - 1, step, shift.x)) + tap_count(step) - left,
          floor_int(box_start(target.bottom() - 1, step, shift.y)) + tap_count(step) - top};
}

ImageF resample(const ImageF& source, const Rect& target, double step, Shift shift) {
  if (step == 1 && shift.x == 0 && shift.y == 0) return source.cropped(target);
  const auto vertically = [&](const ImageF& from) {
    return resample_vertically(from, target.y, target.height, step, shift.y);
  };
  const auto horizontally = [&](const ImageF& from) {
    return resample_horizontally(from, target.x, target.width, step, shift.x);
  };
  // The horizontal pass does not vectorise, so it runs on whichever image has fewer rows.
  return step > 1 ? horizontally(vertically(source)) : vertically(horizontally(source));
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

SCANSTAIN_VECTORISED double disc_mean(const ImageF& image, double x, double y, double radius_px) {
  const Rect centre{std::clamp(floor_int(x), image.rect.x, image.rect.right() - 1),
                    std::clamp(floor_int(y), image.rect.y, image.rect.bottom() - 1), 1, 1};
  const Rect square = centre.grown(ceil_int(radius_px)).intersection(image.rect);
  const auto first_dx = static_cast<float>(square.x + 0.5 - x), edge_px = static_cast<float>(radius_px + 0.5);
  double sum = 0, area = 0;
  for (int row = square.y; row < square.bottom() && !square.empty(); ++row) {
    const float* values = &image.at(square.x, row);
    const auto dy = static_cast<float>(row + 0.5 - y);
    float row_sum = 0, row_area = 0;
#pragma omp simd reduction(+ : row_sum, row_area)
    for (int i = 0; i < square.width; ++i) {
      const float dx = first_dx + static_cast<float>(i), inside_px = edge_px - std::sqrt(dx * dx + dy * dy);
      const float covered = inside_px < 0 ? 0 : inside_px > 1 ? 1 : inside_px;
      row_sum += covered * values[i];
      row_area += covered;
    }
    sum += row_sum;
    area += row_area;
  }
  return area > 0 ? sum / area : image.at(centre.x, centre.y);
}

SCANSTAIN_VECTORISED Image16 quantise(const ImageF& source, float scale) {
  Image16 result(source.rect);
  for (size_t i = 0; i < source.pixels.size(); ++i)
    result.pixels[i] = static_cast<uint16_t>(source.pixels[i] * scale + 0.5F);  // NOLINT: never negative
  return result;
}

}  // namespace scanstain
