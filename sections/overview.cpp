#include "sections/overview.h"

#include <numeric>

#include "common/quantile.h"
#include "common/resample.h"
#include "io/readers/scene_samples.h"
#include "io/slide_choices.h"

namespace scanstain {
namespace {

constexpr int kLargestSidePx = 1536;

std::vector<float> above(const std::vector<float>& values, float level) {
  std::vector<float> kept;
  std::copy_if(values.begin(), values.end(), std::back_inserter(kept), [&](float value) { return value > level; });
  return kept;
}

struct ChosenChannel {
  int index;
  std::optional<bool> is_brightfield;  // if its name or the picture's colours tell
};

ChosenChannel choose_channel(const Scene& scene, const std::string& wanted) {
  const Scene::Channel& first = scene.channels().front();
  if (named_nuclear_channel(scene.info())) return {choose_nuclear_channel(scene.info(), wanted), false};
  if (!first.format.is_colour || first.samples > 1) return {choose_nuclear_channel(scene.info(), wanted)};
  const ColourSample sample = sample_colours(scene, first);
  return {wanted.empty() ? sample.only_colour.value_or(1) : find_channel(scene.info(), wanted, "--channel"),
          sample.is_brightfield ? std::optional(true) : std::nullopt};
}

/// Brightfield is otherwise told by its glass, which is a large part of the picture and as bright as any.
ImageF to_density(ImageF image, std::optional<bool> is_brightfield) {
  constexpr float kBlackShare = 0.06F, kBrightShare = 0.75F, kGlassShare = 0.04F;
  const float top = quantile(std::vector(image.pixels), 0.999);
  std::vector<float> lit = above(image.pixels, kBlackShare * top);
  const float low = quantile(lit, 0.01);
  if (is_brightfield.value_or(quantile(lit, 0.8) - low > kBrightShare * (top - low))) {
    // Black is where a brightfield slide was not scanned, and its rim is neither tissue nor glass.
    ImageF black = image;
    for (float& value : black.pixels) value = value <= kBlackShare * top ? 1 : 0;
    black = blurred(std::move(black), 1.5);
    const float glass = quantile(lit, 0.95);
    for (size_t i = 0; i < image.pixels.size(); ++i)
      image.pixels[i] = black.pixels[i] > 0.05F ? 0 : std::log(glass / std::min(image.pixels[i] + 1, glass));
  } else {
    const float glass = quantile(above(image.pixels, 0), 0.02);
    for (float& value : image.pixels) value = std::max(0.F, value - glass);
  }
  const float tissue = quantile(above(image.pixels, kGlassShare * quantile(std::vector(image.pixels), 0.999)), 0.5);
  for (float& value : image.pixels) value = tissue > 0 ? value / (value + tissue) : 0;
  return image;
}

}  // namespace

Overview read_overview(const SlideFile& file, int scene_index, const ReadChoices& choices, ThreadPool& pool,
                       Progress& progress) {
  const Scene scene(file, scene_index);
  const ChosenChannel channel = choose_channel(scene, choices.channel);
  const SceneSlide slide(scene, choose_plane(scene, channel.index, choices), pool.workers());
  const Rect bounds = slide.info().bounds();
  int step = 1;
  while (std::max(bounds.width, bounds.height) > kLargestSidePx * step) step *= 2;
  ImageF image(bounds.tiles(step));
  progress.begin("reading", bounds.tile_count(kSweepBlockPx));
  pool.run(bounds.tile_count(kSweepBlockPx), [&](int block, int) {
    image.paste(bin(slide.read(channel.index, sweep_block(bounds, block)), step));
    progress.advance(1);
  });
  return {to_density(std::move(image), channel.is_brightfield), step,
          choices.pixel_size_um ? choices.pixel_size_um : slide.info().pixel_size_um};
}

ImageF blurred(ImageF image, double sigma_px) {
  const int reach = ceil_int(2.5 * sigma_px);
  std::vector<float> weights;
  for (int offset = -reach; offset <= reach; ++offset)
    weights.push_back(static_cast<float>(std::exp(-offset * offset / (2 * sigma_px * sigma_px))));
  const float sum = std::accumulate(weights.begin(), weights.end(), 0.F);
  for (const bool is_across : {true, false}) {
    ImageF result(image.rect);
    for (int y = image.rect.y; y < image.rect.bottom(); ++y) {
      for (int offset = -reach; offset <= reach; ++offset) {
        const int dx = is_across ? offset : 0, dy = is_across ? 0 : offset;
        const Rect row = Rect{image.rect.x, y, image.rect.width, 1}.intersection(image.rect.moved(-dx, -dy));
        if (row.empty()) continue;
        const float *in = &image.at(row.x + dx, y + dy), weight = weights[offset + reach] / sum;
        float* out = &result.at(row.x, y);
        for (int x = 0; x < row.width; ++x) out[x] += weight * in[x];
      }
    }
    image = std::move(result);
  }
  return image;
}

}  // namespace scanstain
