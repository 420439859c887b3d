#include "firmware-host/service/scan_review.h"

#include "firmware-host/service/admission.h"

namespace scanstain {
namespace {

constexpr double kPixelSizeTolerance = 0.02, kShadingTolerance = 0.04;
constexpr int kSeamsToEstimate = 2, kSeamsToOverruleProfile = 12;

}  // namespace

ScanReview review_scan(const Spool& spool, const std::vector<wire::SpooledFrame>& frames) {
  const wire::Begin& begin = spool.slide().begin();
  ScanReview review;
  ScannerProfile& profile = review.profile;
  if (!spool.slide().profile().empty() && !begin.stitched())
    profile = parse_profile(spool.slide().profile(), "in the spool");
  if (!(std::abs(profile.pixel_size_um / begin.pixel_size_um() - 1) < kPixelSizeTolerance)) profile.shading.reset();
  profile.pixel_size_um = begin.pixel_size_um();
  if (!begin.stage_orientation().empty()) profile.orientation = named_orientation(begin.stage_orientation());
  if (begin.stitched() || frames.empty()) return review;

  RawScan scan{begin.pixel_size_um(), {}, [&](int index, const Rect& part) { return spool.read(index, false, part); }};
  for (const wire::SpooledFrame& frame : frames) scan.frames.push_back(position_of(frame.field()));
  const auto suits = [&](const FramePosition& frame) {
    return frame.width == profile.shading->frame_width && frame.height == profile.shading->frame_height;
  };
  if (profile.shading && std::none_of(scan.frames.begin(), scan.frames.end(), suits)) profile.shading.reset();

  // What is looked for is the shading that the profile leaves. Overlaps that say little then say nothing against it.
  RawScan corrected = scan;
  std::optional<ShadingCorrection> correction;
  if (profile.shading) {
    correction.emplace(*profile.shading);
    std::erase_if(corrected.frames, std::not_fn(suits));
    corrected.read = [&](int index, const Rect& part) {
      Image16 pixels = scan.read(index, part);
      correction->apply(pixels, brightest_value(begin.bit_depth()));
      return pixels;
    };
  }
  Calibration found = calibrate(corrected, profile.orientation);
  review.matched_seams = found.seams.matched;
  review.overrules_orientation = found.profile.orientation != profile.orientation;
  profile.orientation = found.profile.orientation;
  if (!found.profile.shading || found.seams.matched < (correction ? kSeamsToOverruleProfile : kSeamsToEstimate) ||
      found.profile.shading->unevenness() <= kShadingTolerance)
    return review;
  if (correction) found = calibrate(scan, profile.orientation);
  review.has_own_shading = found.profile.shading.has_value();
  if (review.has_own_shading) profile.shading = found.profile.shading;
  return review;
}

std::vector<std::string> ScanReview::notices() const {
  std::vector<std::string> found;
  if (overrules_orientation)
    found.push_back("The overlaps show that the stage's orientation is " + orientation_name(profile.orientation) +
                    ", so the frames were placed that way.");
  if (has_own_shading)
    found.emplace_back(
        "No profile fits the frames' shading, so it was estimated from their overlaps once the scan ended.");
  if (!found.empty())
    found.emplace_back("For results sooner, start the service with --profile and this slide's profile.json.");
  return found;
}

}  // namespace scanstain
