#include "calibration/shading_fit.h"

#include <Eigen/Cholesky>

namespace scanstain {
namespace {

constexpr int kTerms = 9, kGridPoints = 33;
constexpr double kLeastCorrelation = 0.9, kDimmestFlat = 0.15;
constexpr size_t kLeastSightings = 16;

using Terms = Eigen::Matrix<double, kTerms, 1>;

/// Narrow overlaps see only the rim of the field. Terms that are round about some centre carry that inwards.
Terms terms_at(StagePoint place) {
  const auto [u, v] = place;
  const double r2 = u * u + v * v;
  return (Terms() << 1, u, v, r2, u * u - v * v, u * v, r2 * r2, u * r2, v * r2).finished();
}

struct Equation {
  Terms terms;
  double value, weight;
};

/// Least squares that give outliers less say, with each coefficient drawn towards zero by its `stiffness`.
Terms robust_solution(const std::vector<Equation>& equations, const Terms& stiffness) {
  Terms solution = Terms::Zero();
  double scale = INFINITY;
  for (int iteration = 0; iteration < 6; ++iteration) {
    Eigen::Matrix<double, kTerms, kTerms> normal = stiffness.asDiagonal();
    Terms right = Terms::Zero();
    const auto error = [&](const Equation& e) {
      return std::abs(e.terms.dot(solution) - e.value) * std::sqrt(e.weight);
    };
    for (const Equation& equation : equations) {
      const double weight = equation.weight / (1 + std::pow(error(equation) / scale, 2));
      normal += weight * equation.terms * equation.terms.transpose();
      right += weight * equation.value * equation.terms;
    }
    solution = normal.llt().solve(right);
    std::vector<double> errors(equations.size());
    std::transform(equations.begin(), equations.end(), errors.begin(), error);
    const auto middle = errors.begin() + std::ssize(errors) / 2;
    std::nth_element(errors.begin(), middle, errors.end());
    scale = 4 * *middle + 1e-9;
  }
  return solution;
}

}  // namespace

StagePoint ShadingFit::place(double x_px, double y_px) const {
  const double half_diagonal_px = std::hypot(width_, height_) / 2;
  return {(x_px - width_ / 2.0) / half_diagonal_px, (y_px - height_ / 2.0) / half_diagonal_px};
}

void ShadingFit::add(const Rect& first_frame, const Image16& first, const Rect& second_frame, const Image16& second,
                     const Seam& seam, double pixel_size_um) {
  const int binning = nuclear_binning(first.rect, pixel_size_um);
  const std::pair<ImageF, ImageF> aligned = aligned_overlaps(first, second, seam, binning);
  const ImageF &a = aligned.first, &b = aligned.second;
  const Rect shared = second.rect.intersection(first.rect.moved(-seam.dx, -seam.dy));
  const int side = std::max(5, std::min(b.rect.width, b.rect.height) / 5);
  for_each_pixel({0, 0, b.rect.width / side, b.rect.height / side}, [&](int column, int row) {
    const Rect square = b.rect.tile(column, row, side);
    const PairedMoments moments(a, b, square);
    const double x = shared.x + (column + 0.5) * side * binning, y = shared.y + (row + 0.5) * side * binning;
    Sighting sighting{place(x + seam.dx - first_frame.x, y + seam.dy - first_frame.y),
                      place(x - second_frame.x, y - second_frame.y),
                      moments.first / moments.count,
                      moments.second / moments.count,
                      0,
                      0};
    // Contrast follows the gain, whatever the dark level is.
    if (const double correlation = moments.correlation();
        seam.kind == Seam::kMatched && correlation > kLeastCorrelation) {
      sighting.log_gain = std::log(moments.first_variance() / moments.second_variance()) / 2;
      sighting.gain_weight = 1 / ((1 - correlation * correlation) / moments.count + 1e-5);
    }
    darkest_ = std::min({darkest_, sighting.first_mean, sighting.second_mean});
    sightings_.push_back(sighting);
  });
}

std::optional<ShadingFields> ShadingFit::solve() const {
  std::vector<Equation> equations;
  for (const Sighting& s : sightings_)
    if (s.gain_weight > 0)
      equations.push_back({terms_at(s.first_place) - terms_at(s.second_place), s.log_gain, s.gain_weight});
  if (equations.size() < kLeastSightings) return std::nullopt;
  const Terms log_flat = robust_solution(equations, (Terms() << 1, 10, 10, 1, 400, 100, 25, 100, 100).finished());

  // Once the dark field is taken away and the gain divided out, both frames show the same mean.
  equations.clear();
  for (const Sighting& s : sightings_) {
    const Terms first = terms_at(s.first_place), second = terms_at(s.second_place);
    const double first_gain = std::exp(-first.dot(log_flat)), second_gain = std::exp(-second.dot(log_flat));
    const double first_light = s.first_mean - darkest_, second_light = s.second_mean - darkest_;
    equations.push_back({first_gain * first - second_gain * second,
                         first_gain * first_light - second_gain * second_light,
                         1 / std::pow(0.5 + 0.005 * (first_light + second_light), 2)});
  }
  const Terms dark = robust_solution(equations, (Terms() << 1e-5, 0.1, 0.1, 1, 1, 1, 1e6, 1e6, 1e6).finished());

  const Rect grid{0, 0, kGridPoints, kGridPoints};
  ShadingFields fields{width_, height_, ImageF(grid), ImageF(grid)};
  for_each_pixel(grid, [&](int x, int y) {
    const Terms terms = terms_at(place(x * width_ / (kGridPoints - 1.0), y * height_ / (kGridPoints - 1.0)));
    fields.dark.at(x, y) = static_cast<float>(std::clamp(darkest_ + terms.dot(dark), 0.0, 65535.0));
    fields.flat.at(x, y) = static_cast<float>(std::exp(terms.dot(log_flat)));
  });
  const float brightest = *std::max_element(fields.flat.pixels.begin(), fields.flat.pixels.end());
  for (float& value : fields.flat.pixels)
    if (!((value /= brightest) >= kDimmestFlat)) return std::nullopt;
  return fields;
}

}  // namespace scanstain
