#include "sections/rotation_search.h"

#include <unsupported/Eigen/FFT>

#include "common/resample.h"

namespace scanstain {
namespace {

constexpr int kFftPx = 256, kAngles = 120;  // the former holds one image and the other's diagonal
using Spectrum = std::vector<std::complex<float>>;

/// Each pass transforms the rows and makes columns of them.
void transform(Spectrum& values, bool is_inverse) {
  thread_local Eigen::FFT<float> fft;
  Spectrum turned(values.size()), row(kFftPx);
  for (int pass = 0; pass < 2; ++pass) {
    for (size_t y = 0; y < kFftPx; ++y) {
      is_inverse ? fft.inv(row.data(), &values[y * kFftPx], kFftPx) : fft.fwd(row.data(), &values[y * kFftPx], kFftPx);
      for (size_t x = 0; x < kFftPx; ++x) turned[x * kFftPx + y] = row[x];
    }
    values.swap(turned);
  }
}

Spot middle(const Rect& rect) { return {rect.x + rect.width / 2.0, rect.y + rect.height / 2.0}; }

}  // namespace

ImageF warped(const ImageF& image, const Affine& to_image, const Rect& rect) {
  ImageF result(rect);
  for_each_pixel(rect, [&](int x, int y) {
    const Spot place = to_image({x + 0.5, y + 0.5}) - Spot(0.5, 0.5);
    result.at(x, y) = bilinear(image, place.real(), place.imag());
  });
  return result;
}

std::vector<Affine> search_rotations(const ImageF& a, const ImageF& b, bool is_mirrored, size_t count,
                                     ThreadPool& pool) {
  const Rect canvas{0, 0, kFftPx, kFftPx};
  const Spot b_corner(round_int(middle(canvas).real() - middle(b.rect).real()),
                      round_int(middle(canvas).imag() - middle(b.rect).imag()));
  const ImageF centred = warped(b, {1, 0, -b_corner}, canvas);
  Spectrum fixed(centred.pixels.begin(), centred.pixels.end());
  transform(fixed, false);

  // The images are real, so one transform serves an angle and, as its imaginary part, the opposite one.
  std::vector<std::pair<float, Affine>> peaks(kAngles, {-HUGE_VALF, {}});
  pool.run(kAngles / 2, [&](int angle, int) {
    const Spot turn = std::polar(1.0, 2 * std::numbers::pi * angle / kAngles);
    const auto rigid = [&](Spot by, const Rect& from, const Rect& to) {
      Affine map = is_mirrored ? Affine{0, by} : Affine{by};
      map.shift = middle(to) - map(middle(from));
      return map;
    };
    const ImageF moving = warped(a, rigid(is_mirrored ? turn : std::conj(turn), canvas, a.rect), canvas);
    Spectrum values(canvas.area());
    for (size_t i = 0; i < values.size(); ++i) values[i] = {moving.pixels[i], moving.pixels[values.size() - 1 - i]};
    transform(values, false);
    for (size_t i = 0; i < values.size(); ++i) values[i] = fixed[i] * std::conj(values[i]);
    transform(values, true);
    for (const int half : {0, 1}) {
      const auto score = [&](std::complex<float> value) { return half == 0 ? value.real() : -value.imag(); };
      const auto best =
          std::max_element(values.begin(), values.end(), [&](auto x, auto y) { return score(x) < score(y); });
      const auto signed_px = [](ptrdiff_t place) {
        return static_cast<double>(place < kFftPx / 2 ? place : place - kFftPx);
      };
      Affine map = rigid(half == 0 ? turn : -turn, a.rect, canvas);
      map.shift +=
          Spot(signed_px((best - values.begin()) % kFftPx), signed_px((best - values.begin()) / kFftPx)) - b_corner;
      peaks[angle + half * kAngles / 2] = {score(*best), map};
    }
  });

  std::vector<int> summits;
  for (int angle = 0; angle < kAngles; ++angle)
    if (peaks[angle].first >=
        std::max(peaks[(angle + 1) % kAngles].first, peaks[(angle + kAngles - 1) % kAngles].first))
      summits.push_back(angle);
  std::stable_sort(summits.begin(), summits.end(), [&](int x, int y) { return peaks[x].first > peaks[y].first; });
  std::vector<Affine> maps;
  for (size_t i = 0; i < std::min(count, summits.size()); ++i) maps.push_back(peaks[summits[i]].second);
  return maps;
}

}  // namespace scanstain
