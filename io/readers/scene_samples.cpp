#include "io/readers/scene_samples.h"

#include <array>
#include <numeric>

#include "common/quantile.h"

namespace scanstain {
namespace {

std::vector<Rect> spread_squares(const Rect& bounds, int side_px, int most_a_side) {
  const Rect grid = bounds.tiles(side_px);
  const int columns = std::min(grid.width, most_a_side), rows = std::min(grid.height, most_a_side);
  std::vector<Rect> squares;
  for_each_pixel({0, 0, columns, rows}, [&](int column, int row) {
    squares.push_back(
        bounds.tile((2 * column + 1) * grid.width / (2 * columns), (2 * row + 1) * grid.height / (2 * rows), side_px));
  });
  return squares;
}

/// Of a channel that was acquired at all, which the scene has checked.
std::shared_ptr<const Plane> first_plane(const Scene& scene, int stored) {
  for (int index = 0;; ++index)
    if (auto plane = scene.plane(stored, index % scene.focal_planes(), index / scene.focal_planes())) return plane;
}

/// The sum of the squared distances from the mean.
double variation(const Image<double>& image) {
  const std::vector<double>& values = image.pixels;
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [&](double sum, double value) { return sum + (value - mean) * (value - mean); });
}

}  // namespace

ColourSample sample_colours(const Scene& scene, const Scene::Channel& channel) {
  constexpr size_t kStepPx = 7;
  constexpr double kBrightShare = 0.4, kFootShare = 0.25, kNearlyAll = 0.9, kGreyTolerance = 0.03;
  std::vector<double> brightness;
  std::array<double, 3> light{};
  double tint = 0;
  const int count = channel.format.is_colour ? 3 : 1;
  reading(scene.path(), [&] {
    PlaneReader reader(first_plane(scene, channel.stored));
    for (const Rect& square : spread_squares(scene.info().bounds(), 256, 6)) {
      const auto samples = reader.read<double>(square, count == 3 ? 0 : channel.first_sample, count);
      const auto is_black = [](const Image<double>& image) {
        return std::count(image.pixels.begin(), image.pixels.end(), 0) == std::ssize(image.pixels);
      };
      if (std::all_of(samples.begin(), samples.end(), is_black)) continue;  // nothing was scanned here
      for (size_t i = 0; i < square.area(); i += kStepPx) {
        double sum = 0;
        for (int colour = 0; colour < count; ++colour) {
          sum += samples[colour].pixels[i];
          light[colour] += samples[colour].pixels[i];
          tint += std::abs(samples[colour].pixels[i] - samples[0].pixels[i]);
        }
        brightness.push_back(sum / count);
      }
    }
  });
  if (brightness.empty()) return {false, 0};
  // A camera's offset can make a dark background look bright, but it then still lies at the foot of the range.
  const double low = quantile(brightness, 0.001), median = quantile(brightness, 0.5),
               high = quantile(brightness, 0.999);
  const double white = channel.format.type == SampleType::kUint8 ? UINT8_MAX : high;
  ColourSample sample{median > kBrightShare * white && median - low >= kFootShare * (high - low), {}, median, white};
  const double all = light[0] + light[1] + light[2];
  const auto* brightest = std::max_element(light.begin(), light.end());
  if (*brightest >= kNearlyAll * all) sample.only_colour = brightest - light.begin();
  if (tint <= kGreyTolerance * all) sample.only_colour = 0;
  return sample;
}

int sharpest_plane(const Scene& scene, const Scene::Channel& channel, int t, int threads) {
  constexpr size_t kComparedSquares = 16;
  const int count = scene.focal_planes();
  if (count == 1) return 0;
  // From the middle outwards, since that is where the scanner focused.
  std::vector<int> planes(count);
  std::iota(planes.begin(), planes.end(), 0);
  std::stable_sort(planes.begin(), planes.end(),
                   [&](int a, int b) { return std::abs(a - count / 2) < std::abs(b - count / 2); });
  std::vector<std::pair<double, Rect>> squares;
  for (const Rect& square : spread_squares(scene.info().bounds(), 512, 10)) squares.emplace_back(0, square);
  ThreadPool pool(threads);
  std::pair<double, int> best{-1, planes.front()};
  reading(scene.path(), [&] {
    for (const int z : planes) {
      const std::shared_ptr<const Plane> plane = scene.plane(channel.stored, z, t);
      if (!plane) continue;
      PlaneReader reader(plane, 8);
      pool.run(static_cast<int>(squares.size()), [&](int index, int) {
        squares[index].first = variation(read_values(reader, channel, squares[index].second));
      });
      std::stable_sort(squares.begin(), squares.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
      if (squares.front().first > 0) squares.resize(std::min(squares.size(), kComparedSquares));
      double sum = 0;
      for (const auto& square : squares) sum += square.first;
      if (sum > best.first) best = {sum, z};
    }
  });
  return best.second;
}

}  // namespace scanstain
