#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "io/protocol/framing.h"

namespace scanstain {

/// What one subscriber has yet to be sent. Adding never waits: past a limit in bytes, areas are dropped and counted,
/// and a status that is still waiting gives way to a newer one.
class Subscription {
 public:
  using Message = std::shared_ptr<const std::string>;
  static constexpr size_t kMostQueuedBytes = 32 << 20;

  explicit Subscription(wire::Subscribe request) : request_(std::move(request)) {}

  bool wants_status(const std::string& slide_id) const {
    return request_.slide_id().empty() || request_.slide_id() == slide_id;
  }
  bool wants_areas(const std::string& slide_id) const { return request_.areas() && wants_status(slide_id); }
  void add(const wire::Status& status);
  void add_area(const std::string& slide_id, Message area);
  void close();

  /// The next framed reply; a heartbeat if none comes in time, and null once it is closed.
  Message next(Seconds timeout);

 private:
  struct Item {
    Message area;
    std::unique_ptr<wire::Status> status;
  };

  const wire::Subscribe request_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Item> queue_;
  std::map<std::string, wire::Status*> replaceable_;
  std::map<std::string, uint64_t> dropped_;
  size_t queued_bytes_ = 0;
  bool is_closed_ = false;
};

/// Passes results to whoever has subscribed. Any thread may call any member.
class Broadcast {
 public:
  /// The subscription lasts while the caller holds it. Throws Refused if there are too many.
  std::shared_ptr<Subscription> subscribe(const wire::Subscribe& request);
  bool wants_areas(const std::string& slide_id);
  void publish(const wire::Status& status);
  void publish(wire::Area area);
  /// Ends all present and later subscriptions.
  void close();

 private:
  std::vector<std::shared_ptr<Subscription>> subscriptions();

  std::mutex mutex_;
  std::vector<std::weak_ptr<Subscription>> subscriptions_;
  bool is_closed_ = false;
};

inline bool is_over(const wire::Status& status) {
  return status.state() == wire::Status::DONE || status.state() == wire::Status::ABORTED;
}

}  // namespace scanstain
