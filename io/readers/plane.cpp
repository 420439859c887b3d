#include "io/readers/plane.h"

#include "common/error.h"
#include "io/slide.h"

namespace scanstain {

std::vector<Piece> Plane::pieces(const Rect& region) const {
  const int64_t columns = ceil_div(bounds.width, piece_width);
  std::vector<Piece> found;
  for_each_pixel(region.tiles(piece_width, piece_height), [&](int column, int row) {
    found.push_back({row * columns + column,
                     bounds.intersection({column * piece_width, row * piece_height, piece_width, piece_height})});
  });
  return found;
}

void Plane::cut_into_bands(int rows) {
  constexpr size_t kBandBytes = 2 << 20;
  const size_t row_bytes = bounds.width * (has_samples_apart ? sample_bytes(format.type) : format.pixel_bytes());
  while (rows < kSweepBlockPx / 4 && 2 * row_bytes * rows <= kBandBytes) rows *= 2;
  piece_width = bounds.width;
  piece_height = rows;
}

Rect checked_bounds(double width, double height) {
  if (!(width >= 1 && height >= 1) || std::max(width, height) > kMaxSidePx || 1e-9 * width * height > kMaxGigapixels)
    throw Error("it claims to be ", std::llround(width), " x ", std::llround(height), " pixels; the limits are ",
                kMaxSidePx, " a side and ", kMaxGigapixels, " gigapixels");
  return {0, 0, static_cast<int>(width), static_cast<int>(height)};
}

}  // namespace scanstain
