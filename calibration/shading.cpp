#include "calibration/shading.h"

#include <numeric>

namespace scanstain {
namespace {

/// The point before `share` of the way along `count` points, and how far past it that is.
std::pair<int, float> locate(double share, int count) {
  const int before = std::min(floor_int(share * (count - 1)), count - 2);
  return {before, static_cast<float>(share * (count - 1) - before)};
}

SCANSTAIN_VECTORISED void correct_row(uint16_t* pixels, int count, const float* gains, const float* offsets,
                                      ptrdiff_t next_row, float past, float brightest) {
  for (int x = 0; x < count; ++x) {
    const float gain = gains[x] + past * (gains[x + next_row] - gains[x]);
    const float offset = offsets[x] + past * (offsets[x + next_row] - offsets[x]);
    pixels[x] =
        static_cast<uint16_t>(std::min(brightest, std::max(0.F, static_cast<float>(pixels[x]) * gain + offset)));
  }
}

/// Linear interpolation, where (0, 0) and (1, 1) are the first and last points of the grid.
double grid_value(const ImageF& grid, double across, double down) {
  const auto [x, right] = locate(across, grid.rect.width);
  const auto [y, lower] = locate(down, grid.rect.height);
  return std::lerp(std::lerp(grid.at(x, y), grid.at(x + 1, y), right),
                   std::lerp(grid.at(x, y + 1), grid.at(x + 1, y + 1), right), lower);
}

}  // namespace

double ShadingFields::unevenness() const {
  const auto [dimmest, brightest] = std::minmax_element(flat.pixels.begin(), flat.pixels.end());
  return 1 - *dimmest / *brightest;
}

ShadingCorrection::ShadingCorrection(const ShadingFields& fields)
    : frame_height_(fields.frame_height),
      gains_({0, 0, fields.frame_width, fields.flat.rect.height}),
      offsets_(gains_.rect) {
  const std::vector<float>& dark = fields.dark.pixels;
  const double pedestal = std::accumulate(dark.begin(), dark.end(), 0.0) / static_cast<double>(dark.size());
  for_each_pixel(gains_.rect, [&](int x, int row) {
    const double across = (x + 0.5) / fields.frame_width, down = row / (gains_.rect.height - 1.0);
    const double gain = 1 / grid_value(fields.flat, across, down);
    gains_.at(x, row) = static_cast<float>(gain);
    offsets_.at(x, row) = static_cast<float>(pedestal - gain * grid_value(fields.dark, across, down) + 0.5);  // rounds
  });
}

void ShadingCorrection::apply(Image16& part, uint16_t brightest) const {
  for (int y = part.rect.y; y < part.rect.bottom(); ++y) {
    const auto [row, past] = locate((y + 0.5) / frame_height_, gains_.rect.height);
    correct_row(&part.at(part.rect.x, y), part.rect.width, &gains_.at(part.rect.x, row), &offsets_.at(part.rect.x, row),
                gains_.rect.width, past, brightest);
  }
}

}  // namespace scanstain
