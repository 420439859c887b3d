#include "firmware-host/service/scan_course.h"

#include "firmware-host/slide_description.h"
#include "io/slide.h"

namespace scanstain {
namespace {

Rect transposed(const Rect& rect) { return {rect.y, rect.x, rect.height, rect.width}; }

std::optional<ScanCourse> guess_rows(const std::vector<Rect>& frames, int tolerance_px) {
  Rect extent;
  int rows = 1, row_top = frames.front().y;
  for (const Rect& frame : frames) {
    if (frame.y > row_top + tolerance_px) {
      ++rows;
      row_top = frame.y;
    }
    if (frame.y < row_top - tolerance_px || (rows > 1 && (frame.x < extent.x || frame.right() > extent.right())))
      return std::nullopt;
    extent = extent.joined(frame);
  }
  if (rows == 1) return std::nullopt;
  double length_px = kOpenEndSlack * extent.width;
  while (length_px < extent.height) length_px *= kOpenEndSlack;
  length_px = std::min<double>({length_px, kMaxSidePx, kMaxGigapixels * 1e9 / extent.width});
  extent.height = std::max(extent.height, floor_int(length_px));
  return ScanCourse{
      extent, extent.intersection({extent.x, row_top - tolerance_px, extent.width, extent.height + tolerance_px})};
}

}  // namespace

std::optional<ScanCourse> guess_course(std::vector<Rect> frames, int tolerance_px) {
  if (frames.size() < 2) return std::nullopt;
  if (std::abs(frames[1].x - frames[0].x) > std::abs(frames[1].y - frames[0].y))
    return guess_rows(frames, tolerance_px);
  std::transform(frames.begin(), frames.end(), frames.begin(), transposed);
  const std::optional<ScanCourse> rows = guess_rows(frames, tolerance_px);
  if (!rows) return std::nullopt;
  return ScanCourse{transposed(rows->bounds), transposed(rows->ahead)};
}

}  // namespace scanstain
