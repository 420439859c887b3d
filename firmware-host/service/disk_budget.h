#pragma once

#include "firmware-host/service/live_slide.h"

namespace scanstain {

/// Decides what the disk has room for. Any thread may call any member; the checks throw Refused.
class DiskBudget {
 public:
  using Slides = std::span<const std::shared_ptr<LiveSlide>>;

  DiskBudget(const DataFolder& data, uint64_t kept_free_bytes);

  /// For what is about to be written.
  void check_room(uint64_t bytes) const;
  /// For a new slide. Returns a warning, or nothing.
  std::string check_slide(const wire::Begin& request, Slides unfinished);
  DiskState state(Slides unfinished) const;

 private:
  const DataFolder& data_;
  const uint64_t kept_free_bytes_;
  std::atomic<uint64_t> typical_slide_bytes_;
};

}  // namespace scanstain
