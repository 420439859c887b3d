// Sections stretch, so an affine map is fitted to their detail, and the result is the rigid map nearest to that.
#include "sections/registration.h"

#include <Eigen/Dense>
#include <numeric>

#include "common/resample.h"

namespace scanstain {
namespace {

constexpr double kLeastCredibility = 3, kSharedDetail = 8;

/// Both sections' detail on one scale.
struct Level {
  double step;  // in pixels of the second slide
  ImageF a, b;
};

/// Detail of a few pixels, with the same contrast wherever there is tissue. The image's own edge is no detail.
ImageF texture(const ImageF& density, double step) {
  constexpr double kFineSigmaPx = 0.8, kCoarseSigmaPx = 4;
  constexpr float kLeastContrast = 0.02F;
  const Rect rect = density.rect.scaled(1 / step), footprint = resample_footprint(rect, step);
  const ImageF small = resample(density.cropped(footprint), rect, step);
  const ImageF inside = resample(ImageF(density.rect, 1).cropped(footprint), rect, step);
  const auto mean_of = [&](const ImageF& image, double sigma_px) {
    ImageF mean = blurred(image, sigma_px);
    const ImageF weights = blurred(inside, sigma_px);
    for (size_t i = 0; i < mean.pixels.size(); ++i) mean.pixels[i] /= std::max(weights.pixels[i], 1e-6F);
    return mean;
  };
  ImageF detail = mean_of(small, kFineSigmaPx), power = mean_of(small, kCoarseSigmaPx);
  for (size_t i = 0; i < detail.pixels.size(); ++i) {
    detail.pixels[i] -= power.pixels[i];
    power.pixels[i] = detail.pixels[i] * detail.pixels[i];
  }
  power = mean_of(power, kCoarseSigmaPx);
  for (size_t i = 0; i < detail.pixels.size(); ++i) detail.pixels[i] /= std::sqrt(power.pixels[i]) + kLeastContrast;
  return detail;
}

/// The correlation in each small square, with little say for any one: two unrelated sections may share an outline.
double agreement(const ImageF& a, const ImageF& b, int dx = 0, int dy = 0) {
  constexpr int kSquarePx = 10;
  constexpr double kTelling = 0.1 * kSquarePx * kSquarePx;
  double total = 0;
  for (int index = 0; index < a.rect.tile_count(kSquarePx); ++index) {
    const Rect square = a.rect.tile(index, kSquarePx);
    float sum = 0;
    for (int y = square.y; y < square.bottom(); ++y)
      sum +=
          std::inner_product(&a.at(square.x, y), &a.at(square.x, y) + square.width, &b.at(square.x + dx, y + dy), 0.F);
    total += std::clamp(sum / kTelling, -1.0, 1.0);
  }
  return total;
}

/// Gauss-Newton steps towards the largest correlation. Maps here are between the sections at the second's pixel size.
Affine refined(const Affine& start, const Level& level) {
  constexpr int kSteps = 12;
  using Vector = Eigen::Matrix<double, 6, 1>;
  Affine map = start.scaled(1 / level.step);
  const Rect& rect = level.a.rect;
  const Spot middle(rect.width / 2.0, rect.height / 2.0);
  for (int step = 0; step < kSteps; ++step) {
    const ImageF b = warped(level.b, map, rect.grown(1));
    Eigen::Matrix<double, 6, 6> curvature = 1e-6 * Eigen::Matrix<double, 6, 6>::Identity();
    Vector towards_a = Vector::Zero();
    double shared = 0, own = 0;
    for_each_pixel(rect, [&](int x, int y) {
      const double across = (b.at(x + 1, y) - b.at(x - 1, y)) / 2, down = (b.at(x, y + 1) - b.at(x, y - 1)) / 2;
      const double u = x + 0.5 - middle.real(), v = y + 0.5 - middle.imag();
      if (across == 0 && down == 0) return;
      const Vector slope{across, down, across * u, down * u, across * v, down * v};
      curvature.noalias() += slope * slope.transpose();
      towards_a += slope * level.a.at(x, y);
      shared += level.a.at(x, y) * b.at(x, y);
      own += b.at(x, y) * b.at(x, y);
    });
    if (!(shared > 0.01 * own)) break;
    // Only the shared part of the detail pulls, so the step grows as that shrinks.
    const Vector move = curvature.ldlt().solve(towards_a) * 0.7 * std::min(own / shared, 4.0);
    const auto moved = [&](Spot point) {
      const Spot offset = point - middle;
      return map(point + Spot(move[0], move[1]) + Spot(move[2], move[3]) * offset.real() +
                 Spot(move[4], move[5]) * offset.imag());
    };
    const Spot origin = moved(0), x_axis = moved(1) - origin, y_axis = (moved({0, 1}) - origin) * Spot(0, 1);
    const Affine next{(x_axis - y_axis) / 2.0, (x_axis + y_axis) / 2.0, origin};
    const double most = std::abs(next.turn) + std::abs(next.flip),
                 least = std::abs(std::abs(next.turn) - std::abs(next.flip));
    if (!(most < 1.2 && least > 1 / 1.2 && std::abs(Spot(move[0], move[1])) < 8)) break;
    map = next;
  }
  return map.scaled(level.step);
}

struct Candidate {
  Affine map;
  double agreement = 0;
  double chance = 0;  // the size of the agreement a little beside the map
};

Candidate judged(const Affine& map, const Level& level) {
  constexpr int kNearestPx = 8, kFarthestPx = 20, kStepPx = 4;
  const ImageF b = warped(level.b, map.scaled(1 / level.step), level.a.rect.grown(kFarthestPx));
  double squares = 0, count = 0;
  for_each_pixel(Rect{0, 0, 1, 1}.grown(kFarthestPx / kStepPx), [&](int column, int row) {
    if (std::hypot(column, row) * kStepPx < kNearestPx) return;
    squares += std::pow(agreement(level.a, b, column * kStepPx, row * kStepPx), 2);
    ++count;
  });
  return {map, agreement(level.a, b), std::sqrt(squares / count)};
}

/// Rivals at other angles share whatever a round or oval outline gives. `tried` has the best first.
double lead_over_rivals(const std::vector<Candidate>& tried) {
  constexpr double kOtherMap = 0.2, kLeastChance = 2;
  const Affine& best = tried.front().map;
  double strongest = 0, chances = 0, rivals = 0;
  for (const Candidate& rival : tried) {
    if (std::abs(rival.map.turn - best.turn) + std::abs(rival.map.flip - best.flip) < kOtherMap) continue;
    strongest = std::max(strongest, rival.agreement);
    chances += rival.chance;
    ++rivals;
  }
  return (tried.front().agreement - strongest) / std::max(chances / std::max(rivals, 1.0), kLeastChance);
}

/// In the least-squares sense, over the tissue that the sections share. `map` is between the slides' own pixels.
Affine nearest_rigid(const Affine& map, double scale, const Overview& a, const Overview& b) {
  const double a_step = a.step_px, b_step = b.step_px;
  const ImageF other =
      warped(b.density, {map.turn * a_step / b_step, map.flip * a_step / b_step, map.shift / b_step}, a.density.rect);
  double weight = 0, squared_size = 0;
  Spot sum, sum_of_squares;
  for_each_pixel(other.rect, [&](int x, int y) {
    const double shared = std::min(a.density.at(x, y), other.at(x, y)) + 1e-9;
    const Spot point = Spot(x + 0.5, y + 0.5) * a_step;
    weight += shared;
    sum += shared * point;
    sum_of_squares += shared * point * point;
    squared_size += shared * std::norm(point);
  });
  const Spot centre = sum / weight, elongation = sum_of_squares - sum * centre;
  const double spread = squared_size - weight * std::norm(centre);
  Affine rigid = map.is_mirrored()
                     ? Affine{0, std::polar(scale, std::arg(map.flip * spread + map.turn * elongation))}
                     : Affine{std::polar(scale, std::arg(map.turn * spread + map.flip * std::conj(elongation)))};
  rigid.shift = map(centre) - rigid(centre);
  return rigid;
}

}  // namespace

Registration register_sections(const Overview& a, const Overview& b, ThreadPool& pool) {
  constexpr size_t kTriedAngles = 5;
  const double scale = a.slide_pixel_um && b.slide_pixel_um ? *a.slide_pixel_um / *b.slide_pixel_um : 1;
  const auto side = [](const Overview& one) {
    return std::max(one.density.rect.width, one.density.rect.height) * one.step_px;
  };
  const auto level_of = [&, longest = std::max<double>(side(a) * scale, side(b))](int side_px) {
    const double step = longest / side_px;
    return Level{step, texture(a.density, step / (scale * a.step_px)), texture(b.density, step / b.step_px)};
  };
  const Level coarse = level_of(kSearchSidePx - 1), middling = level_of(200);
  std::vector<Candidate> tried;
  for (const bool is_mirrored : {false, true})
    for (const Affine& map : search_rotations(coarse.a, coarse.b, is_mirrored, kTriedAngles, pool))
      tried.push_back({map.scaled(coarse.step)});
  pool.run(static_cast<int>(tried.size()), [&](int index, int) {
    tried[index] = judged(refined(refined(tried[index].map, coarse), middling), middling);
  });
  std::stable_sort(tried.begin(), tried.end(), [](const auto& x, const auto& y) { return x.agreement > y.agreement; });
  Registration best{tried.front().map, lead_over_rivals(tried)};
  if (!(best.credibility >= kLeastCredibility))
    throw Error("no credible alignment was found: the best leads other angles by ",
                std::round(10 * best.credibility) / 10, " times what chance gives, and ", kLeastCredibility,
                " is needed. Check that the sections are consecutive and show tissue, and their pixel sizes");
  // Sections share finer detail only if they are close and their stains alike.
  for (const int side_px : {400, 800}) {
    const Level fine = level_of(side_px);
    const Candidate finer = judged(refined(best.map, fine), fine);
    if (finer.agreement < kSharedDetail * finer.chance) break;
    best.map = finer.map;
  }
  best.map = nearest_rigid({best.map.turn * scale, best.map.flip * scale, best.map.shift}, scale, a, b);
  return best;
}

}  // namespace scanstain
