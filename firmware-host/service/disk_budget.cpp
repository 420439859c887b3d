#include "firmware-host/service/disk_budget.h"

#include "firmware-host/health/warnings.h"
#include "io/html_page.h"

namespace scanstain {
namespace {

/// For 15 x 15 mm from that scanner.
uint64_t typical_need_bytes(const wire::Begin& begin) {
  return disk_need_bytes(std::pow(15'000 / begin.pixel_size_um(), 2), begin);
}

wire::Begin common_scanner() {
  wire::Begin begin;
  begin.set_pixel_size_um(0.325);
  begin.set_bit_depth(16);
  return begin;
}

}  // namespace

DiskBudget::DiskBudget(const DataFolder& data, uint64_t kept_free_bytes)
    : data_(data), kept_free_bytes_(kept_free_bytes), typical_slide_bytes_(typical_need_bytes(common_scanner())) {}

DiskState DiskBudget::state(Slides unfinished) const {
  uint64_t promised = kept_free_bytes_;
  for (const std::shared_ptr<LiveSlide>& slide : unfinished) {
    const wire::Begin& other = slide->inbox.begin();
    const double received = slide->inbox.tally().pixels;
    promised += disk_need_bytes(std::max(received, planned_pixels(other)), other) -
                static_cast<uint64_t>(received) * bytes_per_pixel(other.bit_depth());
  }
  return {data_.free_bytes(), kept_free_bytes_, promised, typical_slide_bytes_};
}

void DiskBudget::check_room(uint64_t bytes) const {
  if (const uint64_t free = data_.free_bytes(); free < kept_free_bytes_ / 2 + bytes)
    throw Refused(wire::Refusal::DISK, "the disk is full, with ", gigabytes(free),
                  " free; move finished slides off the device");
}

std::string DiskBudget::check_slide(const wire::Begin& request, Slides unfinished) {
  typical_slide_bytes_ = typical_need_bytes(request);
  const DiskState disk = state(unfinished);
  const uint64_t needed = disk_need_bytes(planned_pixels(request), request);
  if (disk.free_bytes < disk.promised_bytes + needed)
    throw Refused(wire::Refusal::DISK, "the disk is low: ", gigabytes(disk.free_bytes), " are free, ",
                  gigabytes(disk.promised_bytes),
                  " are kept for the system and for unfinished slides, and this slide needs ",
                  request.plan().empty() ? "some too" : gigabytes(needed), "; move finished slides off the device");
  return request.plan().empty() ? low_disk_problem(disk) : "";
}

}  // namespace scanstain
