#include "model/star_convex.h"

#include <map>
#include <tuple>

namespace scanstain {
namespace {

constexpr float kShortestRayPx = 0.5F;

const std::array<Point, kRays> kDirections = [] {
  std::array<Point, kRays> directions{};
  for (int ray = 0; ray < kRays; ++ray) {
    const float angle = 2 * kPi * static_cast<float>(ray) / kRays;
    directions[ray] = {std::cos(angle), std::sin(angle)};
  }
  return directions;
}();

/// The pixels that accepted nuclei cover. Most candidates start on one and are dropped without drawing them.
class Claims {
 public:
  explicit Claims(const Rect& starts) : claimed_(starts.grown(static_cast<int>(kLongestRayPx) + 1)) {}

  bool covers(int x, int y) const { return claimed_.at(x, y) != 0; }

  bool try_claim(const Nucleus& nucleus, double overlap) {
    rasterise(nucleus, 1, claimed_.rect, runs_);
    int area = 0, covered = 0;
    for (const PixelRun& run : runs_) {
      area += run.right - run.left;
      for (int x = run.left; x < run.right; ++x) covered += claimed_.at(x, run.y);
    }
    if (covered > overlap * area) return false;
    for (const PixelRun& run : runs_) std::fill_n(&claimed_.at(run.left, run.y), run.right - run.left, 1);
    return true;
  }

 private:
  Image<uint8_t> claimed_;
  std::vector<PixelRun> runs_;
};

template <class Candidate>
bool ranks_before(const Candidate& a, const Candidate& b) {
  return std::tie(b.logit, a.y, a.x) < std::tie(a.logit, b.y, b.x);
}

float distance_to_outline(const Image<int>& labels, int x, int y, const Point& direction) {
  constexpr float kStepPx = 0.5F;
  const int label = labels.at(x, y);
  float distance = kStepPx * 1.5F;
  while (distance < kLongestRayPx &&
         labels.at_or(x + round_int(distance * direction.x), y + round_int(distance * direction.y), 0) == label)
    distance += kStepPx;
  return distance - kStepPx / 2;
}

}  // namespace

Point ray_direction(int ray) { return kDirections[ray % kRays]; }

Point Nucleus::vertex(int ray) const {
  ray %= kRays;
  return {rays_px[ray] * kDirections[ray].x, rays_px[ray] * kDirections[ray].y};
}

float Nucleus::area_px() const {
  float sum = 0;
  for (int ray = 0; ray < kRays; ++ray) sum += rays_px[ray] * rays_px[(ray + 1) % kRays];
  return sum * kDirections[1].y / 2;
}

Point Nucleus::centroid() const {
  Point sum{0, 0};
  float total = 0;
  for (int ray = 0; ray < kRays; ++ray) {
    const Point a = vertex(ray), b = vertex(ray + 1);
    const float weight = rays_px[ray] * rays_px[(ray + 1) % kRays];
    sum = {sum.x + weight * (a.x + b.x), sum.y + weight * (a.y + b.y)};
    total += 3 * weight;
  }
  return {sum.x / total, sum.y / total};
}

void rasterise(const Nucleus& nucleus, double scale, const Rect& clip, std::vector<PixelRun>& runs) {
  // Each edge marks the pixel at which it crosses each row; sorted, the marks pair up into runs.
  thread_local std::vector<std::pair<int, int>> crossings;
  crossings.clear();
  const auto position = [&](int ray) {
    const Point vertex = nucleus.vertex(ray);
    return std::pair((nucleus.x + 0.5 + vertex.x) * scale - 0.5, (nucleus.y + 0.5 + vertex.y) * scale - 0.5);
  };
  auto [x0, y0] = position(0);
  for (int ray = 1; ray <= kRays; ++ray) {
    const auto [x1, y1] = position(ray);
    const int end = std::min(clip.bottom(), ceil_int(std::max(y0, y1)));
    for (int y = std::max(clip.y, ceil_int(std::min(y0, y1))); y < end; ++y)
      crossings.emplace_back(y, std::clamp(ceil_int(x0 + (y - y0) * (x1 - x0) / (y1 - y0)), clip.x, clip.right()));
    x0 = x1;
    y0 = y1;
  }
  std::sort(crossings.begin(), crossings.end());
  runs.clear();
  for (size_t i = 0; i + 1 < crossings.size(); i += 2)
    if (crossings[i].second < crossings[i + 1].second)
      runs.push_back({crossings[i].first, crossings[i].second, crossings[i + 1].second});
}

bool is_stronger(const Nucleus& a, const Nucleus& b) { return ranks_before(a, b); }

std::vector<Nucleus> decode_nuclei(std::span<const float> map, const Rect& window, int stride, const Rect& core,
                                   const NucleusThresholds& thresholds) {
  struct Candidate {
    int x, y;
    float logit;
  };
  const Rect grid = window.tiles(stride);
  const auto values_at = [&](int x, int y) {
    return &map[(static_cast<size_t>(y / stride - grid.y) * grid.width + (x / stride - grid.x)) * kNucleusMapChannels];
  };
  const double lowest_logit = std::log(thresholds.probability / (1 - thresholds.probability));
  std::vector<Candidate> candidates;
  for (int y = core.y; y < core.bottom(); y += stride)
    for (int x = core.x; x < core.right(); x += stride)
      if (const float logit = *values_at(x, y); logit >= lowest_logit) candidates.push_back({x, y, logit});
  std::sort(candidates.begin(), candidates.end(), ranks_before<Candidate>);

  Claims claims(core);
  std::vector<Nucleus> nuclei;
  for (const auto& [x, y, logit] : candidates) {
    if (claims.covers(x, y)) continue;
    Nucleus nucleus{x, y, logit, {}};
    for (int ray = 0; ray < kRays; ++ray)
      nucleus.rays_px[ray] =
          std::fmin(kLongestRayPx, std::fmax(kShortestRayPx, kRayUnitPx * std::exp(values_at(x, y)[1 + ray])));
    if (claims.try_claim(nucleus, thresholds.overlap)) nuclei.push_back(nucleus);
  }
  return nuclei;
}

std::vector<Nucleus> suppress_overlaps(std::vector<Nucleus> nuclei, double overlap) {
  if (nuclei.empty()) return nuclei;
  std::sort(nuclei.begin(), nuclei.end(), is_stronger);
  Rect starts;
  for (const Nucleus& nucleus : nuclei) starts = starts.joined({nucleus.x, nucleus.y, 1, 1});
  Claims claims(starts);
  std::vector<Nucleus> kept;
  for (const Nucleus& nucleus : nuclei)
    if (!claims.covers(nucleus.x, nucleus.y) && claims.try_claim(nucleus, overlap)) kept.push_back(nucleus);
  return kept;
}

void encode_nuclei(const Image<int>& labels, const Rect& window, int stride, std::span<float> map) {
  std::fill(map.begin(), map.end(), 0.F);
  // The probability is the distance to the outline over its largest value in that nucleus.
  std::map<int, float> deepest;
  float* values = map.data();
  for_each_pixel(window.tiles(stride), [&](int column, int row) {
    if (const int label = labels.at(column * stride, row * stride); label != 0) {
      values[0] = kLongestRayPx;
      for (int ray = 0; ray < kRays; ++ray) {
        const float distance = distance_to_outline(labels, column * stride, row * stride, kDirections[ray]);
        values[0] = std::min(values[0], distance);
        values[1 + ray] = std::log(distance / kRayUnitPx);
      }
      deepest[label] = std::max(deepest[label], values[0]);
    }
    values += kNucleusMapChannels;
  });
  values = map.data();
  for_each_pixel(window.tiles(stride), [&](int column, int row) {
    if (values[0] > 0) values[0] /= deepest[labels.at(column * stride, row * stride)];
    values += kNucleusMapChannels;
  });
}

}  // namespace scanstain
