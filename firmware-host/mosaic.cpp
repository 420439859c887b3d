#include "firmware-host/mosaic.h"

#include <array>

namespace scanstain {
namespace {

constexpr size_t kMostFramesInZone = 6;
constexpr int kCellPx = 4;  // squares that are copied whole

/// Where the frames' edges cut [start, end).
std::vector<int> cuts(const std::vector<PlacedFrame>& frames, int start, int end, int Rect::* position,
                      int Rect::* length) {
  std::vector<int> found{start, end};
  for (const PlacedFrame& frame : frames)
    for (const int edge : {frame.rect.*position, frame.rect.*position + frame.rect.*length})
      if (edge > start && edge < end) found.push_back(edge);
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

/// Rises from zero at a frame's edges.
float depth(const Rect& frame, const Rect& cell) {
  const int x = 2 * cell.x + cell.width, y = 2 * cell.y + cell.height;
  return static_cast<float>(std::min(x - 2 * frame.x, 2 * frame.right() - x)) *
         static_cast<float>(std::min(y - 2 * frame.y, 2 * frame.bottom() - y));
}

void copy_shifted(const Image16& source, int dx, int dy, const Rect& cell, Image16& image) {
  if (cell.width == kCellPx && source.rect.contains(cell.moved(dx, dy))) {
    for (int y = cell.y; y < cell.bottom(); ++y)
      std::copy_n(&source.at(cell.x + dx, y + dy), kCellPx, &image.at(cell.x, y));
    return;
  }
  for_each_pixel(cell, [&](int x, int y) {
    image.at(x, y) = source.at(std::clamp(x + dx, source.rect.x, source.rect.right() - 1),
                               std::clamp(y + dy, source.rect.y, source.rect.bottom() - 1));
  });
}

}  // namespace

std::vector<Mosaic::Zone> Mosaic::zones(const Rect& region) const {
  std::vector<Zone> found;
  const std::vector<int> tops = cuts(layout_.touching(region), region.y, region.bottom(), &Rect::y, &Rect::height);
  for (size_t row = 0; row + 1 < tops.size(); ++row) {
    const Rect band{region.x, tops[row], region.width, tops[row + 1] - tops[row]};
    const std::vector<PlacedFrame> frames = layout_.touching(band);
    const std::vector<int> lefts = cuts(frames, band.x, band.right(), &Rect::x, &Rect::width);
    for (size_t column = 0; column + 1 < lefts.size(); ++column) {
      Zone zone{{lefts[column], band.y, lefts[column + 1] - lefts[column], band.height}};
      for (auto frame = frames.rbegin(); frame != frames.rend() && zone.frames.size() < kMostFramesInZone; ++frame) {
        const auto replaces = [&](const PlacedFrame& later) { return later.is_retake_of(*frame); };
        if (frame->rect.contains(zone.rect) && std::none_of(zone.frames.begin(), zone.frames.end(), replaces))
          zone.frames.insert(zone.frames.begin(), *frame);
      }
      if (!zone.frames.empty()) found.push_back(std::move(zone));
    }
  }
  return found;
}

void Mosaic::prepare(const std::vector<Rect>& regions, ThreadPool& pool) {
  if (!registers_seams_) return;
  struct Pending {
    PlacedFrame first, second;
    Seam* seam;
  };
  std::vector<Pending> pending;
  for (const Rect& region : regions)
    for (const Zone& zone : zones(region))
      for (size_t i = 0; i < zone.frames.size(); ++i)
        for (size_t j = i + 1; j < zone.frames.size(); ++j)
          if (const auto [entry, is_new] = seams_.try_emplace({zone.frames[i].index, zone.frames[j].index}); is_new)
            pending.push_back({zone.frames[i], zone.frames[j], &entry->second});
  pool.run(static_cast<int>(pending.size()), [&](int index, int) {
    const Pending& pair = pending[index];
    const Rect overlap = pair.first.rect.intersection(pair.second.rect);
    *pair.seam = register_seam(pair.first.read(reader_, overlap), pair.second.read(reader_, overlap), pixel_size_um_);
  });
  for (const Pending& pair : pending) tally_.add(*pair.seam);
}

Image16 Mosaic::compose(const Rect& region) const {
  Image16 image(region);
  for (const Zone& zone : zones(region)) {
    if (zone.frames.size() == 1 || !registers_seams_)
      image.paste(zone.frames.back().read(reader_, zone.rect));
    else
      compose_overlap(zone, image);
  }
  return image;
}

void Mosaic::compose_overlap(const Zone& zone, Image16& image) const {
  const size_t count = zone.frames.size();
  std::array<std::array<Seam, kMostFramesInZone>, kMostFramesInZone> seams{};
  SeamTally tally;
  for (size_t i = 0; i < count; ++i) {
    for (size_t j = i + 1; j < count; ++j) {
      const Seam seam = seams[i][j] = seams_.at({zone.frames[i].index, zone.frames[j].index});
      seams[j][i] = {seam.kind, -seam.dx, -seam.dy};
      tally.add(seam);
    }
  }
  std::array<Image16, kMostFramesInZone> sources;
  for_each_pixel(zone.rect.tiles(kCellPx), [&](int column, int row) {
    const Rect cell = zone.rect.tile(column, row, kCellPx);
    std::array<float, kMostFramesInZone> depths{};
    size_t deepest = 0;
    for (size_t i = 0; i < count; ++i)
      if ((depths[i] = depth(zone.frames[i].rect, cell)) > depths[deepest]) deepest = i;
    // Each frame pulls the picture towards its own position, the harder the deeper the cell lies in it.
    float total = 0, dx = 0, dy = 0;
    for (size_t i = 0; i < count; ++i) {
      total += depths[i];
      dx += depths[i] * static_cast<float>(seams[deepest][i].dx);
      dy += depths[i] * static_cast<float>(seams[deepest][i].dy);
    }
    const PlacedFrame& frame = zone.frames[deepest];
    if (sources[deepest].pixels.empty())
      sources[deepest] = frame.read(reader_, zone.rect.grown(tally.largest_shift_px).intersection(frame.rect));
    copy_shifted(sources[deepest], round_int(dx / total), round_int(dy / total), cell, image);
  });
}

}  // namespace scanstain
