#include "sections/analysis_pictures.h"

#include "common/resample.h"

namespace scanstain {
namespace {

Rgb mixed(Rgb from, Rgb to, double share) {
  for (size_t i = 0; i < 3; ++i) from[i] = static_cast<uint8_t>(round_int(from[i] + (to[i] - from[i]) * share));
  return from;
}

/// Outlines the structure, and shrinks the picture to what a page shows.
Image<Rgb> finished(Image<Rgb> picture, const Image<uint8_t>& inside, Rgb outline) {
  constexpr int kShownPx = 300;
  const int factor = ceil_div(picture.rect.width, kShownPx);
  for_each_pixel(picture.rect, [&](int x, int y) {
    for (const auto& [dx, dy] : {std::pair(factor, 0), {-factor, 0}, {0, factor}, {0, -factor}})
      if (inside.at(x, y) != 0 && inside.at_or(x + dx, y + dy, 1) == 0) picture.at(x, y) = outline;
  });
  Image<Rgb> small(picture.rect.tiles(factor));
  for (size_t colour = 0; colour < 3; ++colour) {
    Image16 plane(picture.rect);
    for (size_t i = 0; i < plane.pixels.size(); ++i) plane.pixels[i] = picture.pixels[i][colour];
    plane = bin(plane, factor);
    for (size_t i = 0; i < plane.pixels.size(); ++i) small.pixels[i][colour] = plane.pixels[i];
  }
  return small;
}

}  // namespace

Rgb marker_colour(size_t marker) {
  constexpr std::array<Rgb, 8> kColours{{{255, 70, 60},
                                         {60, 220, 110},
                                         {70, 150, 255},
                                         {255, 120, 240},
                                         {255, 225, 60},
                                         {70, 230, 230},
                                         {255, 160, 40},
                                         {180, 150, 255}}};
  return kColours.at(marker % kColours.size());
}

Rgb score_colour(double score) { return mixed({255, 225, 90}, {150, 0, 40}, score); }

Image<Rgb> section_map(const Analysis& analysis, size_t section, const std::vector<std::optional<Rgb>>& colours) {
  constexpr double kSidePx = 720;
  const PlacedSection &first = analysis.stack.front(), &placed = analysis.stack[section];
  const Rect frame = first.section->info.bounds();
  const double pixel_um = std::max(frame.width, frame.height) * first.pixel_size_um / kSidePx;
  const Affine to_slide = Affine{1 / placed.pixel_size_um}.after(placed.from_first).after({pixel_um});
  const Overview& overview = analysis.overviews[section];
  const ImageF density = warped(overview.density, Affine{1.0 / overview.step_px}.after(to_slide),
                                frame.scaled(first.pixel_size_um / pixel_um));
  Image<Rgb> picture(density.rect);
  for (size_t i = 0; i < picture.pixels.size(); ++i)
    picture.pixels[i] = mixed({255, 255, 255}, {130, 135, 145}, std::clamp(density.pixels[i], 0.F, 1.F));
  for (size_t i = 0; i < colours.size(); ++i) {
    if (!colours[i]) continue;
    const Structure& structure = placed.structures[i];
    const Spot centre = to_slide.inverse()(structure.centre);
    const double radius =
        std::clamp(std::sqrt(structure.area_px / std::numbers::pi) * placed.pixel_size_um / pixel_um, 4.0, 24.0);
    const Rect around = Rect{floor_int(centre.real()), floor_int(centre.imag()), 1, 1}.grown(ceil_int(radius) + 1);
    for_each_pixel(around.intersection(picture.rect), [&](int x, int y) {
      const double cover = std::clamp(radius + 0.5 - std::abs(Spot(x + 0.5, y + 0.5) - centre), 0.0, 1.0);
      picture.at(x, y) = mixed(picture.at(x, y), *colours[i], cover);
    });
  }
  return picture;
}

Image<Rgb> neighbourhood_picture(const Neighbourhood& around, size_t section) {
  return finished(around.picture(section), around.inside(section), {0, 200, 90});
}

Image<Rgb> superimposed_cells(const Neighbourhood& around, const Panel& panel) {
  const Image<uint8_t> inside = around.inside(0);
  Image<Rgb> picture(inside.rect, {16, 18, 24});
  std::vector<int> layers(picture.pixels.size());
  for (size_t section = 0; section < panel.of_sections.size(); ++section) {
    const Image<uint8_t> cells = around.cells(section);
    for (size_t bit = 0; bit < panel.of_sections[section].size(); ++bit)
      for (size_t i = 0; i < layers.size(); ++i)
        if ((cells.pixels[i] >> bit & 1) != 0)
          picture.pixels[i] =
              mixed(picture.pixels[i], marker_colour(panel.of_sections[section][bit]), 1.0 / ++layers[i]);
  }
  return finished(std::move(picture), inside, {255, 255, 255});
}

}  // namespace scanstain
