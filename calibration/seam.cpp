#include "calibration/seam.h"

#include "common/resample.h"

namespace scanstain {
namespace {

constexpr double kLargestShiftUm = 12;
constexpr int kLargestShiftPx = 16, kNarrowestOverlapPx = 8, kRefinedSidePx = 512;
constexpr double kTextureCorrelation = 0.3, kMatchCorrelation = 0.75, kLeastSignificance = 8;

ImageF binned_at_origin(const Image16& image, const Rect& part, int binning) {
  Image16 cut = image.cropped(part);
  cut.rect = {0, 0, part.width, part.height};
  const Image16 binned = bin(cut, binning);
  return binned.cropped<float>({0, 0, part.width / binning, part.height / binning});
}

/// Takes away the local mean, and with it shading.
ImageF detail(const ImageF& image) {
  ImageF result(image.rect);
  for_each_pixel(image.rect, [&](int x, int y) {
    // The box stays centred, so that a slope gives nothing even at the edge.
    const int across = std::min({3, x, image.rect.width - 1 - x}), down = std::min({3, y, image.rect.height - 1 - y});
    const Rect box{x - across, y - down, 2 * across + 1, 2 * down + 1};
    float sum = 0;
    for_each_pixel(box, [&](int px, int py) { sum += image.at(px, py); });
    result.at(x, y) = image.at(x, y) - sum / static_cast<float>(box.area());
  });
  return result;
}

/// Nuclei span several pixels, and noise does not.
bool has_texture(const ImageF& details) {
  return PairedMoments(details, details, details.rect, 1, 0).correlation() +
             PairedMoments(details, details, details.rect, 0, 1).correlation() >
         2 * kTextureCorrelation;
}

/// Tries `shifts` around `start`, which wins a tie.
Seam best_shift(const ImageF& first, const ImageF& second, const Seam& start, const Rect& shifts) {
  Seam best = start;
  double best_correlation = PairedMoments(first, second, second.rect, start.dx, start.dy).correlation();
  for_each_pixel(shifts.moved(start.dx, start.dy), [&](int dx, int dy) {
    const double correlation = PairedMoments(first, second, second.rect, dx, dy).correlation();
    if (correlation <= best_correlation) return;
    best_correlation = correlation;
    best = {start.kind, dx, dy};
  });
  return best;
}

/// The square of `details` with the most contrast, in pixels before binning.
Rect richest_part(const ImageF& details, int binning) {
  const int side = kRefinedSidePx / binning;
  Rect best;
  double most = -1;
  for_each_pixel(details.rect.tiles(side), [&](int column, int row) {
    const Rect part = details.rect.intersection({std::min(column * side, details.rect.width - side),
                                                 std::min(row * side, details.rect.height - side), side, side});
    if (const double energy = PairedMoments(details, details, part).first_squares; energy > most) {
      most = energy;
      best = part;
    }
  });
  return best.scaled(binning);
}

}  // namespace

PairedMoments::PairedMoments(const ImageF& a, const ImageF& b, const Rect& rect, int dx, int dy) {
  const Rect shared = rect.intersection(b.rect).intersection(a.rect.moved(-dx, -dy));
  count = static_cast<double>(shared.area());
  for (int y = shared.y; y < shared.bottom() && count > 0; ++y) {
    const float *row_a = &a.at(shared.x + dx, y + dy), *row_b = &b.at(shared.x, y);
    double sum_a = 0, sum_b = 0, sum_aa = 0, sum_bb = 0, sum_ab = 0;
#pragma omp simd reduction(+ : sum_a, sum_b, sum_aa, sum_bb, sum_ab)
    for (int x = 0; x < shared.width; ++x) {
      const double value_a = row_a[x], value_b = row_b[x];
      sum_a += value_a;
      sum_b += value_b;
      sum_aa += value_a * value_a;
      sum_bb += value_b * value_b;
      sum_ab += value_a * value_b;
    }
    first += sum_a;
    second += sum_b;
    first_squares += sum_aa;
    second_squares += sum_bb;
    products += sum_ab;
  }
}

double PairedMoments::correlation() const {
  if (!(first_variance() > 1e-6 && second_variance() > 1e-6)) return 0;
  return (products - first * second / count) / count / std::sqrt(first_variance() * second_variance());
}

void SeamTally::add(const Seam& seam) {
  matched += seam.kind == Seam::kMatched ? 1 : 0;
  unmatched += seam.kind == Seam::kUnmatched ? 1 : 0;
  largest_shift_px = std::max({largest_shift_px, std::abs(seam.dx), std::abs(seam.dy)});
}

int nuclear_binning(const Rect& overlap, double pixel_size_um) {
  int binning = 1;
  while (binning * pixel_size_um < 1.1 && 2 * binning * kNarrowestOverlapPx <= std::min(overlap.width, overlap.height))
    binning *= 2;
  return binning;
}

std::pair<ImageF, ImageF> aligned_overlaps(const Image16& first, const Image16& second, const Seam& seam, int binning) {
  const Rect shared = second.rect.intersection(first.rect.moved(-seam.dx, -seam.dy));
  return {binned_at_origin(first, shared.moved(seam.dx, seam.dy), binning), binned_at_origin(second, shared, binning)};
}

Seam register_seam(const Image16& first, const Image16& second, double pixel_size_um) {
  const Rect overlap = first.rect;
  if (std::min(overlap.width, overlap.height) < kNarrowestOverlapPx) return {};
  const int coarsest = nuclear_binning(overlap, pixel_size_um);
  const ImageF first_details = detail(binned_at_origin(first, overlap, coarsest));
  const ImageF second_details = detail(binned_at_origin(second, overlap, coarsest));
  if (!has_texture(first_details) && !has_texture(second_details)) return {};
  if (first.pixels == second.pixels) return {Seam::kMatched};

  const int reach = ceil_div(std::max(kLargestShiftPx, ceil_int(kLargestShiftUm / pixel_size_um)), coarsest);
  const int across = std::min(reach, first_details.rect.width / 2),
            down = std::min(reach, first_details.rect.height / 2);
  Seam seam =
      best_shift(first_details, second_details, {Seam::kMatched}, {-across, -down, 2 * across + 1, 2 * down + 1});
  const Rect part = richest_part(second_details, coarsest).moved(overlap.x, overlap.y);
  for (int binning = coarsest / 2; binning >= 1; binning /= 2)
    seam = best_shift(binned_at_origin(first, part, binning), binned_at_origin(second, part, binning),
                      {seam.kind, 2 * seam.dx, 2 * seam.dy}, {-1, -1, 3, 3});

  const auto [aligned_first, aligned_second] = aligned_overlaps(first, second, seam, coarsest);
  const PairedMoments moments(detail(aligned_first), detail(aligned_second), aligned_second.rect);
  const double correlation = moments.correlation();
  const bool is_match = correlation > kMatchCorrelation && correlation * std::sqrt(moments.count) > kLeastSignificance;
  return is_match ? seam : Seam{Seam::kUnmatched};
}

}  // namespace scanstain
