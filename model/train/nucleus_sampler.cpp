#include "model/train/nucleus_sampler.h"

#include <map>

#include "common/error.h"
#include "common/resample.h"
#include "model/star_convex.h"
#include "model/train/augmentation.h"

namespace scanstain {
namespace {

constexpr int kMarginPx = 16;  // labels beyond the crop, for the rays near its edge

/// Light from outside the focal plane.
void add_haze(ImageF& image, float strength, Random& random) {
  const ImageF haze = smooth_noise(image.rect, random.uniform(10, 40), random);
  for (size_t i = 0; i < haze.pixels.size(); ++i)
    image.pixels[i] += strength * std::max(0.F, 0.3F + 0.7F * haze.pixels[i]);
}

/// Uneven chromatin, which must not split a nucleus.
void add_mottle(ImageF& image, float strength, Random& random) {
  const ImageF mottle = smooth_noise(image.rect, random.uniform(2, 5), random);
  for (size_t i = 0; i < mottle.pixels.size(); ++i) image.pixels[i] *= 1 + 2 * strength * mottle.pixels[i];
}

/// Faint unlabelled spots: slivers of nuclei that lie mostly in the next section.
void add_glow(ImageF& image, float dimmest_nucleus, Random& random) {
  for (int count = random.below(image.rect.area() / 200); count > 0; --count) {
    const int x = image.rect.x + random.below(image.rect.width), y = image.rect.y + random.below(image.rect.height);
    const float radius = random.uniform(2.5F, 7), peak = random.uniform(0.2F, 0.9F) * std::min(dimmest_nucleus, 0.3F);
    for_each_pixel(image.rect.intersection(Rect{x, y, 1, 1}.grown(ceil_int(radius))), [&](int px, int py) {
      const float falloff = 1 - static_cast<float>((px - x) * (px - x) + (py - y) * (py - y)) / (radius * radius);
      image.at(px, py) = std::max(image.at(px, py), peak * falloff);
    });
  }
}

}  // namespace

double median_diameter_px(const Image<int>& labels) {
  std::map<int, int> areas;
  for (const int label : labels.pixels)
    if (label != 0) ++areas[label];
  std::vector<int> sorted;
  sorted.reserve(areas.size());
  for (const auto& [label, area] : areas) sorted.push_back(area);
  std::sort(sorted.begin(), sorted.end());
  return sorted.empty() ? 0 : 2 * std::sqrt(sorted[sorted.size() / 2] / std::numbers::pi);
}

NucleusSampler::NucleusSampler(std::vector<LabelledImage> images, double diameter_px, int stride)
    : diameter_px_(static_cast<float>(diameter_px)), stride_(stride) {
  for (LabelledImage& image : images) {
    const double diameter = median_diameter_px(image.labels);
    if (diameter == 0) continue;
    diameters_px_.push_back(diameter);
    images_.push_back(std::move(image));
    add_cutouts(static_cast<int>(images_.size()) - 1);
  }
  if (images_.empty()) throw Error("no training mask has a labelled nucleus");
}

void NucleusSampler::add_cutouts(int image) {
  const auto& [pixels, labels] = images_[image];
  std::map<int, std::vector<std::pair<int, int>>> objects;
  for_each_pixel(labels.rect, [&, &labels = labels](int x, int y) {
    if (labels.at(x, y) != 0) objects[labels.at(x, y)].emplace_back(x, y);
  });
  std::vector<Cutout> cutouts;
  for (const auto& [label, members] : objects) {
    const auto area = static_cast<float>(members.size());
    Cutout cutout{image, label, 0, 0, std::sqrt(area / kPi), 0, 0};
    bool whole = true;
    for (const auto& [x, y] : members) {
      cutout.x += static_cast<float>(x) / area;
      cutout.y += static_cast<float>(y) / area;
      cutout.brightness += pixels.at(x, y) / area;
      whole &= labels.rect.grown(-1).contains(x, y);
    }
    for (const auto& [x, y] : members)
      cutout.reach_px =
          std::max(cutout.reach_px, std::hypot(static_cast<float>(x) - cutout.x, static_cast<float>(y) - cutout.y));
    if (whole && cutout.radius_px >= 4 && cutout.brightness > 0.1F && cutout.reach_px < 2 * cutout.radius_px)
      cutouts.push_back(cutout);
  }
  if (!cutouts.empty()) cutouts_.push_back(std::move(cutouts));
}

LabelledImage NucleusSampler::crop(Random& random, const Rect& canvas, float diameter_px) const {
  const int index = random.below(images_.size());
  const LabelledImage& source = images_[index];
  const double step = diameters_px_[index] / diameter_px;
  // Of a few random centres, take one on a nucleus if there is any.
  int x = 0, y = 0;
  for (int attempt = 0; attempt < 8 && (attempt == 0 || source.labels.at(x, y) == 0); ++attempt) {
    x = random.below(source.labels.rect.width);
    y = random.below(source.labels.rect.height);
  }
  const auto corner = [&](int centre) {
    return round_int(centre / step + static_cast<float>(canvas.width) * random.uniform(-0.75F, -0.25F));
  };
  const int left = corner(x), top = corner(y);
  const Rect place{left, top, canvas.width, canvas.height};
  LabelledImage result{resample(source.normalised.cropped(resample_footprint(place, step)), place, step),
                       Image<int>(place)};
  for_each_pixel(place, [&](int px, int py) {
    result.labels.at(px, py) = source.labels.at_or(floor_int((px + 0.5) * step), floor_int((py + 0.5) * step), 0);
  });
  result.normalised.rect = result.labels.rect = canvas;
  return result;
}

LabelledImage NucleusSampler::crowd(Random& random, const Rect& canvas, float diameter_px) const {
  LabelledImage result{ImageF(canvas), Image<int>(canvas)};
  const float allowed_overlap = random.uniform(0.05F, 0.25F), dimmest = random.uniform(0.18F, 0.5F);
  const float long_share = random.uniform(0, 0.8F), grain = random.uniform(0, 2 * kPi),
              disorder = random.uniform(0.3F, kPi);
  const int attempts =
      round_int(random.log_uniform(0.3F, 3.5F) * static_cast<float>(canvas.area()) / diameter_px / diameter_px);
  std::vector<std::tuple<int, int, Point>> inside;
  for (int label = 1; label <= attempts; ++label) {
    const int x = canvas.x + random.below(canvas.width), y = canvas.y + random.below(canvas.height);
    if (result.labels.at(x, y) != 0) continue;
    const std::vector<Cutout>& group = cutouts_[random.below(cutouts_.size())];
    const Cutout& cutout = group[random.below(group.size())];
    const LabelledImage& source = images_[cutout.image];
    const float step = 2 * cutout.radius_px / (diameter_px * random.log_uniform(0.75F, 1.35F));
    // Stromal and epithelial nuclei are long, and lie side by side.
    const float stretch = std::sqrt(random.chance(long_share) ? random.log_uniform(1.3F, 3.5F) : 1);
    const float angle = grain + random.uniform(-disorder, disorder), cosine = std::cos(angle), sine = std::sin(angle);
    inside.clear();
    float covered = 0;
    for_each_pixel(canvas.intersection(Rect{x, y, 1, 1}.grown(ceil_int(cutout.reach_px * stretch / step))),
                   [&](int px, int py) {
                     const auto dx = static_cast<float>(px - x), dy = static_cast<float>(py - y);
                     const Point from{cutout.x + (cosine * dx - sine * dy) * step / stretch,
                                      cutout.y + (sine * dx + cosine * dy) * step * stretch};
                     if (source.labels.at_or(round_int(from.x), round_int(from.y), 0) != cutout.label) return;
                     inside.emplace_back(px, py, from);
                     covered += result.labels.at(px, py) != 0 ? 1.F : 0.F;
                   });
    if (covered > allowed_overlap * static_cast<float>(inside.size())) continue;
    const float gain = random.log_uniform(dimmest, 0.75F) / cutout.brightness;
    for (const auto& [px, py, from] : inside) {
      const float value = gain * bilinear(source.normalised, from.x, from.y), before = result.normalised.at(px, py);
      result.normalised.at(px, py) = std::max(value, before) + 0.3F * std::min(value, before);
      if (result.labels.at(px, py) == 0) result.labels.at(px, py) = label;
    }
  }
  if (random.chance(0.7F)) add_glow(result.normalised, dimmest, random);
  soften(result.normalised, random.uniform(0.5F, 1));
  return result;
}

void NucleusSampler::operator()(Random& random, int side_px, std::span<float> input, std::span<float> target) const {
  const Rect window{0, 0, side_px, side_px}, canvas = window.grown(kMarginPx);
  const bool crowded = !cutouts_.empty() && random.chance(0.3F);
  const float diameter = diameter_px_ * (crowded ? random.log_uniform(0.7F, 1.15F) : random.log_uniform(0.75F, 1.35F));
  LabelledImage sample = crowded ? crowd(random, canvas, diameter) : crop(random, canvas, diameter);
  const int orientation = random.below(8);
  ImageF image = reoriented(sample.normalised, orientation);
  encode_nuclei(reoriented(sample.labels, orientation), window, stride_, target);

  if (crowded && random.chance(0.6F)) add_mottle(image, random.uniform(0, 0.25F), random);
  if (random.chance(crowded ? 0.7F : 0.15F)) image = coarsened(image, random.uniform(1.3F, 2.2F));
  if (random.chance(crowded ? 0.4F : 0.1F)) soften(image, random.uniform(0, 1));
  if (random.chance(crowded ? 0.5F : 0.15F)) add_haze(image, random.uniform(0, 0.2F), random);
  Exposure exposure{.gain = random.log_uniform(0.65F, 1.5F)};
  if (random.chance(0.3F)) exposure.offset = random.uniform(-0.06F, 0.05F);
  if (random.chance(0.3F)) exposure.noise = random.uniform(0, 0.05F);
  write_input(image.cropped(window), exposure, random, input);
}

}  // namespace scanstain
