#include "firmware-host/service/broadcast.h"

#include <utility>

namespace scanstain {
namespace {

constexpr size_t kMostSubscribers = 16, kItemOverheadBytes = 128;

}  // namespace

void Subscription::add(const wire::Status& status) {
  const std::lock_guard lock(mutex_);
  wire::Status*& waiting = replaceable_[status.slide_id()];
  if (waiting != nullptr && !is_over(status)) {
    *waiting = status;
    return;
  }
  // The last status follows the last area.
  waiting = queue_.emplace_back(Item{nullptr, std::make_unique<wire::Status>(status)}).status.get();
  if (is_over(status)) replaceable_.erase(status.slide_id());
  changed_.notify_one();
}

void Subscription::add_area(const std::string& slide_id, Message area) {
  const std::lock_guard lock(mutex_);
  if (queued_bytes_ + area->size() > kMostQueuedBytes) {
    ++dropped_[slide_id];
    return;
  }
  queued_bytes_ += area->size() + kItemOverheadBytes;
  queue_.push_back({std::move(area), nullptr});
  changed_.notify_one();
}

void Subscription::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  changed_.notify_one();
}

Subscription::Message Subscription::next(Seconds timeout) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, timeout, [&] { return is_closed_ || !queue_.empty(); });
  if (is_closed_) return nullptr;
  wire::Reply reply;
  reply.mutable_heartbeat();
  if (!queue_.empty()) {
    Item item = std::move(queue_.front());
    queue_.pop_front();
    if (item.area) {
      queued_bytes_ -= item.area->size() + kItemOverheadBytes;
      return item.area;
    }
    const std::string id = item.status->slide_id();
    if (const auto found = replaceable_.find(id); found != replaceable_.end() && found->second == item.status.get())
      replaceable_.erase(found);
    item.status->set_areas_dropped(dropped_[id]);
    if (is_over(*item.status)) dropped_.erase(id);
    reply.set_allocated_status(item.status.release());
  }
  return std::make_shared<const std::string>(framed(reply));
}

std::shared_ptr<Subscription> Broadcast::subscribe(const wire::Subscribe& request) {
  const std::lock_guard lock(mutex_);
  std::erase_if(subscriptions_, [](const auto& subscription) { return subscription.expired(); });
  if (subscriptions_.size() == kMostSubscribers)
    throw Refused(wire::Refusal::BUSY, "there are already ", kMostSubscribers, " subscribers");
  auto subscription = std::make_shared<Subscription>(request);
  if (is_closed_) subscription->close();
  subscriptions_.push_back(subscription);
  return subscription;
}

std::vector<std::shared_ptr<Subscription>> Broadcast::subscriptions() {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Subscription>> alive;
  for (const auto& weak : subscriptions_)
    if (auto subscription = weak.lock()) alive.push_back(std::move(subscription));
  return alive;
}

bool Broadcast::wants_areas(const std::string& slide_id) {
  const auto all = subscriptions();
  return std::any_of(all.begin(), all.end(),
                     [&](const auto& subscription) { return subscription->wants_areas(slide_id); });
}

void Broadcast::publish(const wire::Status& status) {
  for (const auto& subscription : subscriptions())
    if (subscription->wants_status(status.slide_id())) subscription->add(status);
}

void Broadcast::publish(wire::Area area) {
  const std::string slide_id = area.slide_id();
  wire::Reply reply;
  *reply.mutable_area() = std::move(area);
  const auto message = std::make_shared<const std::string>(framed(reply));
  for (const auto& subscription : subscriptions())
    if (subscription->wants_areas(slide_id)) subscription->add_area(slide_id, message);
}

void Broadcast::close() {
  if (const std::lock_guard lock(mutex_); std::exchange(is_closed_, true)) return;
  for (const auto& subscription : subscriptions()) subscription->close();
}

}  // namespace scanstain
