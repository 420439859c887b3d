#include "calibration/patch_survey.h"

#include <array>
#include <numeric>

namespace scanstain {
namespace {

constexpr int kBlocks = 8;
constexpr int kSampledSide = 32;  // wider patches are sampled at this many pixels a side

// White noise gives 1 with a spread of about 0.25; tissue gives tens to hundreds.
constexpr double kStructureRatio = 6;

using BlockMeans = std::array<std::array<float, kBlocks>, kBlocks>;

SCANSTAIN_VECTORISED BlockMeans block_means(const Image16& image, const Rect& patch, int block_px) {
  BlockMeans means{};
  std::array<int, 128> column_sums{};
  for (int row = 0; row < patch.height / block_px; ++row) {
    column_sums.fill(0);
    for (int y = 0; y < block_px; ++y) {
      const uint16_t* pixels = &image.at(patch.x, patch.y + row * block_px + y);
      for (int x = 0; x < patch.width; ++x) column_sums[x] += pixels[x];
    }
    for (ptrdiff_t column = 0; column < patch.width / block_px; ++column) {
      const int* first = &column_sums[column * block_px];
      means[row][column] =
          static_cast<float>(std::accumulate(first, first + block_px, 0)) / static_cast<float>(block_px * block_px);
    }
  }
  return means;
}

/// The variance of the white noise that would give these second differences. They ignore linear shading.
template <class Value>
double roughness(int columns, int rows, int stride, const Value& value) {
  double sum = 0, count = 0;
  for (int y = 1; y + 1 < rows; y += stride) {
    float row_sum = 0;
    for (int x = 1; x + 1 < columns; x += stride, count += 2) {
      const float across = value(x - 1, y) + value(x + 1, y) - 2 * value(x, y);
      const float down = value(x, y - 1) + value(x, y + 1) - 2 * value(x, y);
      row_sum += across * across + down * down;
    }
    sum += row_sum;
  }
  return count > 0 ? sum / count / 6 : 0;
}

bool has_dark_side(const BlockMeans& means, int columns, int rows) {
  float darkest = means[0][0], brightest = darkest;
  std::array<float, 4> sides{};  // the brightest block on each
  for_each_pixel({0, 0, columns, rows}, [&](int x, int y) {
    darkest = std::min(darkest, means[y][x]);
    brightest = std::max(brightest, means[y][x]);
    const std::array on_side{x == 0, y == 0, x == columns - 1, y == rows - 1};
    for (size_t side = 0; side < sides.size(); ++side)
      if (on_side[side]) sides[side] = std::max(sides[side], means[y][x]);
  });
  return *std::min_element(sides.begin(), sides.end()) < darkest + 0.1F * (brightest - darkest);
}

/// A patch cut by the image's edge is moved inside it, so that it has as many samples as the others.
Rect moved_inside(Rect patch, const Rect& bounds) {
  patch.x = std::max(bounds.x, std::min(patch.x, bounds.right() - patch.width));
  patch.y = std::max(bounds.y, std::min(patch.y, bounds.bottom() - patch.height));
  return patch.intersection(bounds);
}

}  // namespace

int patch_side_px(double pixel_size_um) {
  return kBlocks << std::clamp(round_int(std::log2(4.5 / pixel_size_um)), 2, 4);
}

void Histogram::add(const Histogram& other) {
  for (int value = 0; value < kBins; ++value) counts_[value] += other.counts_[value];
}

uint64_t Histogram::count(int lowest) const {
  return std::accumulate(counts_.begin() + std::min(lowest, kBins), counts_.end(), uint64_t{0});
}

int Histogram::quantile(double share, int lowest) const {
  const double wanted = share * static_cast<double>(count(lowest));
  uint64_t seen = 0;
  for (int value = lowest; value < kBins; ++value)
    if (static_cast<double>(seen += counts_[value]) > wanted) return value;
  return lowest;
}

Image<Patch> Survey::add(const Image16& image, int patch_px) {
  const int block_px = patch_px / kBlocks, stride = patch_px / kSampledSide;
  Image<Patch> patches(image.rect.tiles(patch_px));
  for_each_pixel(patches.rect, [&](int column, int row) {
    const Rect square{column * patch_px, row * patch_px, patch_px, patch_px};
    const Rect own = square.intersection(image.rect), judged = moved_inside(square, image.rect);
    const int columns = judged.width / block_px, rows = judged.height / block_px;
    const BlockMeans means = block_means(image, judged, block_px);
    const double coarse = roughness(columns, rows, 1, [&](int x, int y) { return means[y][x]; });
    const double fine = roughness(judged.width, judged.height, stride,
                                  [&](int x, int y) -> float { return image.at(judged.x + x, judged.y + y); });
    Patch& patch = patches.at(column, row);
    patch.structured = fine > 0 && coarse * block_px * block_px > kStructureRatio * fine;
    for (int y = judged.y; y < judged.bottom() && !patch.has_zeros; ++y) {
      uint16_t darkest = 1;
      for (int x = judged.x; x < judged.right(); ++x) darkest = std::min(darkest, image.at(x, y));
      patch.has_zeros = darkest == 0;
    }
    patches_without_zeros += patch.has_zeros ? 0 : 1;
    if (!patch.structured) return;

    Tally& tally = patch.has_zeros ? with_zeros : without_zeros;
    tally.noise.add(static_cast<uint16_t>(std::min(16 * std::sqrt(fine), 65535.0)));
    const bool is_inner = !has_dark_side(means, columns, rows);
    for_each_pixel({0, 0, columns, rows}, [&](int x, int y) {
      const auto mean = static_cast<uint16_t>(round_int(means[y][x]));
      tally.block_means.add(mean);
      if (is_inner) tally.inner_block_means.add(mean);
      patch.brightest_block = std::max(patch.brightest_block, mean);
    });
    for (int y = own.y; y < own.bottom(); y += stride)
      for (int x = own.x; x < own.right(); x += stride) tally.pixels.add(image.at(x, y));
  });
  return patches;
}

void Survey::add(const Survey& other) {
  for (const auto tally : {&Survey::without_zeros, &Survey::with_zeros})
    for (const auto histogram : {&Tally::pixels, &Tally::block_means, &Tally::inner_block_means, &Tally::noise})
      (this->*tally.*histogram).add(other.*tally.*histogram);
  patches_without_zeros += other.patches_without_zeros;
}

}  // namespace scanstain
