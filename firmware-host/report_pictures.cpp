#include "firmware-host/report_pictures.h"

namespace scanstain {
namespace {

constexpr int kDetailPx = 512;
constexpr double kDetailUm = 200;

double component(uint32_t colour, int index) { return colour >> (16 - 8 * index) & 0xFF; }

struct Display {
  IntensityRange nuclear;
  CellThresholds thresholds;

  template <class Pixel>
  Image<Rgb> composite(const Image<Pixel>& grey, const Image<Pixel>& cd3, const Image<Pixel>& cd8) const {
    const auto lit = [](double level, double threshold) {
      return level / VirtualStain::kWhite / fully_lit_level(threshold);
    };
    Image<Rgb> picture(grey.rect);
    for (size_t i = 0; i < picture.pixels.size(); ++i)
      picture.pixels[i] = mix_lights({{kChannelColours[0], nuclear.normalise(grey.pixels[i])},
                                      {kChannelColours[1], lit(cd3.pixels[i], thresholds.cd3)},
                                      {kChannelColours[2], lit(cd8.pixels[i], thresholds.cd8)}});
    return picture;
  }

  Image<Rgb> plain(const ImageF& grey, double brightness) const {
    Image<Rgb> picture(grey.rect);
    for (size_t i = 0; i < picture.pixels.size(); ++i)
      picture.pixels[i] = mix_lights({{0xFFFFFF, brightness * std::min(1.0, nuclear.normalise(grey.pixels[i]))}});
    return picture;
  }
};

void draw_outline(const Cell& cell, double scale, Image<Rgb>& picture) {
  const Rgb colour = mix_lights({{cell.cd8_positive   ? kChannelColours[2]
                                  : cell.cd3_positive ? kChannelColours[1]
                                                      : 0x909090,
                                  1}});
  const int thickness = cell.cd3_positive ? 2 : 1;
  Cell::Position from = cell.outline.back();
  for (const Cell::Position& to : cell.outline) {
    const int steps = 1 + ceil_int(2 * scale * std::hypot(to.x - from.x, to.y - from.y));
    for (int step = 0; step < steps; ++step) {
      const double along = static_cast<double>(step) / steps;
      const Rect dot{round_int(std::lerp(from.x, to.x, along) * scale - thickness / 2.0),
                     round_int(std::lerp(from.y, to.y, along) * scale - thickness / 2.0), thickness, thickness};
      for_each_pixel(dot.intersection(picture.rect), [&](int x, int y) { picture.at(x, y) = colour; });
    }
    from = to;
  }
}

Rgb density_colour(double share) {
  const double position = std::clamp(share, 0.0, 1.0) * (kDensityColours.size() - 1);
  const int lower = std::min(floor_int(position), static_cast<int>(kDensityColours.size()) - 2);
  return mix_lights({{kDensityColours[lower], lower + 1 - position}, {kDensityColours[lower + 1], position - lower}});
}

}  // namespace

Rgb mix_lights(std::initializer_list<std::pair<uint32_t, double>> lights) {
  Rgb result{};
  for (int i = 0; i < 3; ++i) {
    double sum = 0;
    for (const auto& [colour, strength] : lights) sum += component(colour, i) * std::clamp(strength, 0.0, 1.0);
    result[i] = static_cast<uint8_t>(std::min(sum, 255.0));
  }
  return result;
}

ReportPictures draw_report_pictures(const SlideAnalysis& analysis, const Census& census, const PyramidWriter& pyramid,
                                    const CellThresholds& thresholds) {
  const Levels& levels = analysis.nuclear.normalisation.levels;
  const SlideGrid& slide = analysis.nuclear.image.slide();
  const Display display{levels.has_signal ? levels.range(RangeRule::kFromBackground) : IntensityRange{0, 65535},
                        thresholds};
  ReportPictures pictures{};
  pictures.overview = display.composite(pyramid.overview(0), pyramid.overview(1), pyramid.overview(2));

  const std::vector<Counts>& bins = census.bins.pixels;
  const auto densest = std::max_element(bins.begin(), bins.end(), [](const Counts& a, const Counts& b) {
    return std::tie(a.cd3, a.total) < std::tie(b.cd3, b.total);
  });
  const auto most = static_cast<double>(std::max<int64_t>(1, densest->cd3));
  pictures.densest_per_mm2 = most / (census.bin_um * census.bin_um * 1e-6);
  pictures.density = Image<Rgb>(pictures.overview.rect);
  const double to_bins = pyramid.overview_step() * slide.pixel_size_um / census.bin_um;
  for_each_pixel(pictures.density.rect, [&](int x, int y) {
    const Counts bin = census.bins.at_or(floor_int(x * to_bins), floor_int(y * to_bins), {});
    if (bin.total > 0) pictures.density.at(x, y) = density_colour(static_cast<double>(bin.cd3) / most);
  });

  const double pixel_um = kDetailUm / kDetailPx;
  const Rect whole = slide.bounds_at(pixel_um);
  const auto corner = [&](int bin, int side) {
    return std::max(0, std::min(round_int((bin + 0.5) * census.bin_um / pixel_um) - kDetailPx / 2, side - kDetailPx));
  };
  const auto index = static_cast<int>(densest - bins.begin()), columns = census.bins.rect.width;
  const Rect detail = whole.intersection(
      {corner(index % columns, whole.width), corner(index / columns, whole.height), kDetailPx, kDetailPx});
  pictures.detail_side_um = detail.width * pixel_um;
  pictures.detail_x_px = detail.x * pixel_um / slide.pixel_size_um;
  pictures.detail_y_px = detail.y * pixel_um / slide.pixel_size_um;
  const ImageF grey = analysis.nuclear.sample(detail, pixel_um);
  pictures.detail_nuclear = display.plain(grey, 1);
  const ImageF black(detail);
  pictures.detail_cd3 = display.composite(black, analysis.stains.sample(kCd3, detail, pixel_um), black);
  pictures.detail_cd8 = display.composite(black, black, analysis.stains.sample(kCd8, detail, pixel_um));
  pictures.detail_cells = display.plain(grey, 0.6);
  for (const int tile : analysis.nuclei.tiles_near(detail.scaled(pixel_um / analysis.nuclei.pixel_size_um())))
    for (const Cell& cell : analysis.cells(tile))
      draw_outline(cell, slide.pixel_size_um / pixel_um, pictures.detail_cells);
  return pictures;
}

}  // namespace scanstain
