#pragma once

#include <optional>

#include "common/image.h"

namespace scanstain {

/// Stands in for a plan while a scan keeps to one: rows from the top, or columns from the left, none of them longer
/// than the first.
struct ScanCourse {
  Rect bounds;  ///< Up to kOpenEndSlack times too long.
  Rect ahead;   ///< Where frames may yet come.
};

/// `frames` are in their order of arrival. Empty before the second line, and for a scan that takes another course.
std::optional<ScanCourse> guess_course(std::vector<Rect> frames, int tolerance_px);

}  // namespace scanstain
