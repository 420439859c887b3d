#include "sections/distance_map.h"

namespace scanstain {

// Distances within each column first, and then for each row the lower envelope of the columns' parabolas.
ImageF distance_map(const Image<uint8_t>& marks) {
  const int width = marks.rect.width;
  ImageF result(marks.rect);
  std::vector<float>& distances = result.pixels;
  const auto count = std::ssize(distances);
  for (ptrdiff_t i = 0; i < count; ++i)
    distances[i] = marks.pixels[i] != 0 ? 0 : i < width ? INFINITY : distances[i - width] + 1;
  for (ptrdiff_t i = count - width - 1; i >= 0; --i) distances[i] = std::min(distances[i], distances[i + width] + 1);

  struct Parabola {
    double x, height, lowest_from;
  };
  std::vector<Parabola> envelope;
  for (float* row = distances.data(); row < distances.data() + count; row += width) {
    envelope.clear();
    for (int x = 0; x < width; ++x) {
      if (std::isinf(row[x])) continue;
      Parabola next{static_cast<double>(x), static_cast<double>(row[x]) * row[x], 0};
      for (; !envelope.empty(); envelope.pop_back()) {
        const Parabola& last = envelope.back();
        next.lowest_from = ((next.height - last.height) / (next.x - last.x) + next.x + last.x) / 2;
        if (next.lowest_from > last.lowest_from) break;
      }
      if (envelope.empty()) next.lowest_from = 0;
      envelope.push_back(next);
    }
    auto lowest = envelope.begin();
    for (int x = 0; x < width && !envelope.empty(); ++x) {
      while (lowest + 1 != envelope.end() && lowest[1].lowest_from <= x) ++lowest;
      row[x] = std::sqrt(static_cast<float>((x - lowest->x) * (x - lowest->x) + lowest->height));
    }
  }
  return result;
}

}  // namespace scanstain
