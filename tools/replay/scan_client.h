#pragma once

#include <functional>
#include <optional>
#include <set>

#include "common/progress.h"
#include "tools/remote/service_link.h"

namespace scanstain {

/// A scanner's side of one slide. It reconnects and resumes by itself, and throws once it has lost patience.
class ScanClient {
 public:
  /// For `patience`, a lost or busy service is tried again, once it has been reached.
  ScanClient(ServiceAccess access, Seconds patience, const wire::Begin& begin, Progress& progress);

  /// As of the last time that it connected.
  const wire::Status& status_on_connecting() const { return begun_.status(); }
  bool is_stored(uint32_t index, bool prescan) const { return stored_.contains({prescan, index}); }
  /// `request` holds a frame. Returns once the service has it on disk.
  void send(const wire::Request& request);
  /// Sends `share` of the frame, and drops the link.
  void drop_link_during(const wire::Request& request, double share);
  wire::Status end(uint32_t frame_count);
  /// Shows each status until the slide is done, has failed or is aborted, and returns the last.
  wire::Status wait(const std::function<void(const wire::Status&)>& show);

 private:
  void connect();
  wire::Reply persist(const std::function<wire::Reply()>& attempt);

  const ServiceAccess access_;
  const Seconds patience_;
  Progress& progress_;
  wire::Request begin_;
  std::optional<ServiceLink> link_;
  wire::Begun begun_;
  std::set<std::pair<bool, uint32_t>> stored_;
  std::chrono::steady_clock::time_point last_answer_;
};

}  // namespace scanstain
