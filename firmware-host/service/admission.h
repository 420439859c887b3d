#pragma once

#include <map>

#include "calibration/stage_geometry.h"
#include "common/file.h"
#include "io/protocol/framing.h"

// What the service takes from a scanner. The checks throw Refused.
namespace scanstain {

/// An id is one folder name: it cannot be hidden, or lead elsewhere.
void check_slide_id(const std::string& id);
/// A valid id after a file's or a folder's name, with room for a suffix.
std::string slide_id_for(const Path& source, const std::string& suffix = "");

void check_begin(const wire::Begin& begin);
void check_field(const wire::Field& field, uint32_t bit_depth);

FramePosition position_of(const wire::Field& field);

/// Keeps a slide's frames within what can be made into one image, in any orientation of the stage.
class ScanExtent {
 public:
  /// Starts with the plan.
  explicit ScanExtent(const wire::Begin& begin);
  void check(const wire::Field& field) const;
  void add(const wire::Field& field);

 private:
  Rect centre_px(const wire::Field& field) const;

  double pixel_size_um_;
  Rect centres_px_;
  int longest_side_px_ = 0;
  std::map<std::pair<int, int>, int> crowding_;
};

/// A cautious estimate of the spool, the working files and the results together.
uint64_t disk_need_bytes(double pixels, const wire::Begin& begin);
double planned_pixels(const wire::Begin& begin);

}  // namespace scanstain
