#include "tools/synthetic_slide.h"

#include "common/resample.h"

namespace scanstain {
namespace {

constexpr float kOffset = 400, kReadNoise = 12, kWhite = 6000, kEdgeUm = 0.8F, kRingUm = 1.6F;
constexpr double kReachUm = 8;

// The lattice is turned, so that nuclei do not all fall alike on a network's strides or on the survey's blocks.
constexpr double kLatticeCosine = 0.96, kLatticeSine = 0.28;

uint32_t pair_key(int a, int b) { return hashed_bits(a, b); }

}  // namespace

SyntheticSlide::SyntheticSlide(const SyntheticSettings& settings) : settings_(settings) {
  info_.width = settings.width;
  info_.height = settings.height;
  info_.bits = 16;
  info_.pixel_size_um = settings.pixel_size_um;
  info_.channel_names = {"Hoechst"};
  if (settings.with_stains) info_.channel_names = {"Hoechst", "CD3", "CD8"};
  info_.synthetic = true;
}

float SyntheticSlide::smooth_field(uint32_t stream, double x, double y) const {
  const int left = floor_int(x), top = floor_int(y);
  const auto corner = [&](int dx, int dy) {
    return hashed_noise(settings_.seed + stream, pair_key(left + dx, top + dy));
  };
  const auto across = static_cast<float>(x - left), down = static_cast<float>(y - top);
  const float upper = corner(0, 0) + across * (corner(1, 0) - corner(0, 0));
  return upper + down * (corner(0, 1) + across * (corner(1, 1) - corner(0, 1)) - upper);
}

std::optional<SyntheticSlide::Blob> SyntheticSlide::nucleus_at(int column, int row) const {
  const double spacing = settings_.spacing_um;
  const double x = (column * kLatticeCosine - row * kLatticeSine) * spacing,
               y = (column * kLatticeSine + row * kLatticeCosine) * spacing;
  const double u = 2 * x / (info_.width * settings_.pixel_size_um) - 1;
  const double v = 2 * y / (info_.height * settings_.pixel_size_um) - 1;
  const bool on_island = u * u * u * u + v * v * v * v < 0.82 + 0.1 * smooth_field(1, 4 * u, 4 * v);
  if (!on_island || smooth_field(2, x / 120, y / 120) > 0.7F) return std::nullopt;
  Random random(settings_.seed, pair_key(column, row));
  const bool lymphocyte = random.chance(smooth_field(3, x / 250, y / 250) > 0.35F ? 0.6F : 0.04F);
  Blob blob{};
  blob.long_radius_um = lymphocyte ? random.uniform(2.6F, 3.1F) : random.uniform(3.6F, 4.7F);
  blob.short_radius_um = blob.long_radius_um * (lymphocyte ? random.uniform(0.9F, 1) : random.uniform(0.6F, 0.9F));
  const float play_um = std::max(0.F, static_cast<float>(spacing) / 2 - blob.long_radius_um) + 0.4F;
  const double along = random.uniform(-play_um, play_um), across = random.uniform(-play_um, play_um);
  blob.x_um = x + along * kLatticeCosine - across * kLatticeSine;
  blob.y_um = y + along * kLatticeSine + across * kLatticeCosine;
  blob.angle = random.uniform(0, kPi);
  blob.brightness = lymphocyte ? random.uniform(0.7F, 1) : random.uniform(0.25F, 0.5F);
  blob.cd3 = lymphocyte;
  blob.cd8 = lymphocyte && blob.brightness > 0.85F;
  return blob;
}

Rect SyntheticSlide::lattice_near(const Rect& region) const {
  const Rect reach = region.grown(ceil_int(kReachUm / settings_.pixel_size_um));
  const double scale = settings_.pixel_size_um / settings_.spacing_um;
  Rect points;
  for (const int x : {reach.x, reach.right()})
    for (const int y : {reach.y, reach.bottom()})
      points = points.joined({floor_int((x * kLatticeCosine + y * kLatticeSine) * scale),
                              floor_int((y * kLatticeCosine - x * kLatticeSine) * scale), 2, 2});
  return points;
}

std::vector<SyntheticSlide::Blob> SyntheticSlide::nuclei_near(const Rect& region) const {
  std::vector<Blob> blobs;
  for_each_pixel(lattice_near(region), [&](int column, int row) {
    if (const auto blob = nucleus_at(column, row)) blobs.push_back(*blob);
  });
  return blobs;
}

int64_t SyntheticSlide::count_nuclei() const {
  int64_t count = 0;
  for_each_pixel(lattice_near(info_.bounds()), [&](int column, int row) { count += nucleus_at(column, row) ? 1 : 0; });
  return count;
}

void SyntheticSlide::draw(const Blob& blob, int channel, ImageF& light) const {
  const double pixel_um = settings_.pixel_size_um;
  const float cosine = std::cos(blob.angle), sine = std::sin(blob.angle);
  const float squeeze = blob.short_radius_um / blob.long_radius_um;
  const Rect centre{floor_int(blob.x_um / pixel_um), floor_int(blob.y_um / pixel_um), 1, 1};
  const int reach_px = ceil_int((blob.long_radius_um + (channel == 0 ? kEdgeUm / squeeze : kRingUm)) / pixel_um);
  for_each_pixel(centre.grown(reach_px).intersection(light.rect), [&](int x, int y) {
    const double x_um = (x + 0.5) * pixel_um, y_um = (y + 0.5) * pixel_um;
    const auto dx = static_cast<float>(x_um - blob.x_um), dy = static_cast<float>(y_um - blob.y_um);
    const float along = (dx * cosine + dy * sine) * squeeze, across = dy * cosine - dx * sine;
    const float depth_um = blob.short_radius_um - std::sqrt(along * along + across * across);
    float value = std::max(0.F, 1 - std::abs(depth_um) / kRingUm);
    if (channel == 0) {
      if (depth_um < -kEdgeUm) return;
      const float chromatin = 1 + 0.2F * smooth_field(4, x_um / 1.3, y_um / 1.3);
      value = blob.brightness * chromatin * std::min(1.F, (depth_um + kEdgeUm) / (2 * kEdgeUm));
    }
    light.at(x, y) = std::max(light.at(x, y), value);
  });
}

Image16 SyntheticSlide::read(int channel, const Rect& region) const {
  ImageF light(region);
  for (const Blob& blob : nuclei_near(region))
    if (channel == 0 || (channel == 1 ? blob.cd3 : blob.cd8)) draw(blob, channel, light);
  for (int y = region.y; y < region.bottom(); ++y) {
    const uint32_t row_seed = hashed_bits(settings_.seed + channel, y);
    for (int x = region.x; x < region.right(); ++x) {
      const float photons = light.at(x, y) * kWhite;
      light.at(x, y) = kOffset + photons + std::sqrt(kReadNoise * kReadNoise + photons / 2) * hashed_bell(row_seed, x);
    }
  }
  return quantise(light, 1);
}

}  // namespace scanstain
