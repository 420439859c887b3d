#include "sections/neighbourhood.h"

namespace scanstain {

Neighbourhood::Neighbourhood(const Stack& stack, Chain chain, double side_um)
    : stack_(stack), chain_(std::move(chain)) {
  constexpr double kFinestUm = 0.5, kMostPixelsASide = 1024;
  double finest_um = side_um;
  for (const PlacedSection& placed : stack) finest_um = std::min(finest_um, placed.pixel_size_um);
  const int side_px = round_int(side_um / std::max({finest_um, kFinestUm, side_um / kMostPixelsASide}));
  square_ = {0, 0, side_px, side_px};
  pixel_size_um_ = side_um / side_px;
}

Affine Neighbourhood::to_slide(size_t section) const {
  const PlacedSection& placed = stack_[section];
  const double scale = pixel_size_um_ / placed.pixel_size_um;
  Affine map{placed.from_first.turn * scale, placed.from_first.flip * scale};
  map.shift = placed.structures[chain_[section]].centre - map(Spot(square_.width, square_.height) / 2.0);
  return map;
}

template <class Read>
auto Neighbourhood::sampled(size_t section, const Read& read) const {
  const Affine map = to_slide(section);
  const auto pixel_at = [&](int x, int y) {
    const Spot place = map({x + 0.5, y + 0.5});
    return Rect{floor_int(place.real()), floor_int(place.imag()), 1, 1};
  };
  // A square that spans many of the slide's pixels is read in parts.
  constexpr double kLargestReadPx = 1536;
  const int part_px = std::max(1, floor_int(kLargestReadPx / std::abs(map.turn + map.flip)));
  decltype(read(square_)) result(square_);
  for (int index = 0; index < square_.tile_count(part_px); ++index) {
    const Rect part = square_.tile(index, part_px);
    Rect needed;
    for (const int y : {part.y, part.bottom() - 1})
      for (const int x : {part.x, part.right() - 1}) needed = needed.joined(pixel_at(x, y));
    needed = needed.grown(1).intersection(stack_[section].section->info.bounds());
    if (needed.empty()) continue;
    const auto source = read(needed);
    for_each_pixel(part, [&](int x, int y) {
      const Rect pixel = pixel_at(x, y);
      result.at(x, y) = source.at_or(pixel.x, pixel.y, {});
    });
  }
  return result;
}

Image<uint8_t> Neighbourhood::cells(size_t section) const {
  return sampled(section, [&](const Rect& rect) { return stack_[section].section->cells(rect); });
}

Image<Rgb> Neighbourhood::picture(size_t section) const {
  return sampled(section, [&](const Rect& rect) { return stack_[section].section->picture(rect); });
}

Image<uint8_t> Neighbourhood::inside(size_t section) const {
  const Structure& structure = stack_[section].structures[chain_[section]];
  const Polygons area(structure.rings, structure.bounds);
  const Affine map = to_slide(section);
  Image<uint8_t> result(square_);
  for_each_pixel(square_, [&](int x, int y) {
    const Spot place = map({x + 0.5, y + 0.5});
    result.at(x, y) = area.contains(floor_int(place.real()) + 0.5, floor_int(place.imag()) + 0.5) ? 1 : 0;
  });
  return result;
}

}  // namespace scanstain
