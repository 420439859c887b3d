#include "calibration/scan_calibration.h"

#include "calibration/shading_fit.h"

namespace scanstain {
namespace {

constexpr int kOrientationSeams = 8, kShadingSeams = 32, kMostOverlapsTried = 400;

struct Overlap {
  PlacedFrame first, second;
  Rect rect;
};

/// Overlaps along a side, in an order that is scattered over the slide.
std::vector<Overlap> sample_overlaps(const RawScan& scan, Orientation orientation) {
  std::vector<PlacedFrame> frames;
  FrameLayout layout;
  for (const FramePosition& frame : scan.frames)
    layout.add(frames.emplace_back(PlacedFrame{frame.index, frame.placed(orientation, scan.pixel_size_um)}));
  const auto rank = [](const PlacedFrame& frame) {
    return std::pair(hashed_bits(hashed_bits(1, frame.rect.x), frame.rect.y), frame.index);
  };
  std::sort(frames.begin(), frames.end(),
            [&](const PlacedFrame& a, const PlacedFrame& b) { return rank(a) < rank(b); });
  std::vector<Overlap> overlaps;
  for (const PlacedFrame& frame : frames) {
    for (const PlacedFrame& other : layout.touching(frame.rect)) {
      const Rect shared = frame.rect.intersection(other.rect);
      const bool is_side = 2 * shared.width > frame.rect.width || 2 * shared.height > frame.rect.height;
      if (rank(frame) < rank(other) && is_side && !frame.is_retake_of(other) && !other.is_retake_of(frame))
        overlaps.push_back({frame, other, shared});
      if (overlaps.size() == kMostOverlapsTried) return overlaps;
    }
  }
  return overlaps;
}

/// Registers overlaps until `wanted` of them have shown tissue.
template <class Visit>
SeamTally survey_seams(const RawScan& scan, Orientation orientation, int wanted, const Visit& visit) {
  SeamTally tally;
  for (const Overlap& overlap : sample_overlaps(scan, orientation)) {
    const Image16 first = overlap.first.read(scan.read, overlap.rect),
                  second = overlap.second.read(scan.read, overlap.rect);
    const Seam seam = register_seam(first, second, scan.pixel_size_um);
    tally.add(seam);
    visit(overlap, first, second, seam);
    if (tally.matched + tally.unmatched >= wanted) break;
  }
  return tally;
}

Orientation find_orientation(const RawScan& scan, Orientation assumed) {
  const auto tally_of = [&](Orientation orientation) {
    return survey_seams(scan, orientation, kOrientationSeams, [](const auto&...) {});
  };
  SeamTally best = tally_of(assumed);
  // With one axis flipped, the seams along the other still match.
  if (best.unmatched == 0 && (best.matched > 0 || scan.frames.size() > kMostOverlapsTried)) return assumed;
  Orientation chosen = assumed;
  for (const Orientation orientation : all_orientations()) {
    if (orientation == assumed) continue;
    const SeamTally tally = tally_of(orientation);
    if (tally.matched > best.matched && tally.matched >= 3 * tally.unmatched) {
      best = tally;
      chosen = orientation;
    }
  }
  return chosen;
}

std::pair<int, int> commonest_size(const std::vector<FramePosition>& frames) {
  std::map<std::pair<int, int>, int> counts{{{0, 0}, 0}};
  for (const FramePosition& frame : frames) ++counts[{frame.width, frame.height}];
  return std::max_element(counts.begin(), counts.end(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

}  // namespace

Calibration calibrate(const RawScan& scan, Orientation assumed) {
  Calibration result{{scan.pixel_size_um, find_orientation(scan, assumed)}};
  const std::pair<int, int> size = commonest_size(scan.frames);
  ShadingFit fit(size.first, size.second);
  const auto add = [&](const Overlap& overlap, const Image16& first, const Image16& second, const Seam& seam) {
    const Rect &a = overlap.first.rect, &b = overlap.second.rect;
    if (seam.kind != Seam::kUnmatched && std::pair(a.width, a.height) == size && std::pair(b.width, b.height) == size)
      fit.add(a, first, b, second, seam, scan.pixel_size_um);
  };
  result.seams = survey_seams(scan, result.profile.orientation, kShadingSeams, add);
  if (result.seams.matched > result.seams.unmatched) result.profile.shading = fit.solve();
  return result;
}

}  // namespace scanstain
