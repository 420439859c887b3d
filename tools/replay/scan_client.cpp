#include "tools/replay/scan_client.h"

#include <thread>

namespace scanstain {
namespace {

constexpr Seconds kPause{0.1};

}  // namespace

ScanClient::ScanClient(ServiceAccess access, Seconds patience, const wire::Begin& begin, Progress& progress)
    : access_(std::move(access)), patience_(patience), progress_(progress) {
  *begin_.mutable_begin() = begin;
  connect();
}

void ScanClient::connect() {
  begun_ = link_.emplace(access_).ask(begin_).begun();
  last_answer_ = std::chrono::steady_clock::now();
  if (begun_.status().state() == wire::Status::DONE) return;
  std::set<std::pair<bool, uint32_t>> stored;
  for (const uint32_t index : begun_.stored_frames()) stored.emplace(false, index);
  for (const uint32_t index : begun_.stored_prescan_frames()) stored.emplace(true, index);
  if (!std::includes(stored.begin(), stored.end(), stored_.begin(), stored_.end()))
    throw Error(
        "the service no longer has frames that it acknowledged; the slide was aborted, or its spool was damaged");
  stored_ = std::move(stored);
}

wire::Reply ScanClient::persist(const std::function<wire::Reply()>& attempt) {
  std::optional<std::chrono::steady_clock::time_point> trouble_since;
  const auto bear = [&](const Error& error) {
    link_.reset();
    if (!trouble_since) progress_.note(text("Trying again: ", error.what()));
    // Patience starts anew whenever the service has been back.
    const auto now = std::chrono::steady_clock::now();
    if (!trouble_since || (last_answer_ > *trouble_since && dynamic_cast<const LinkLost*>(&error) != nullptr))
      trouble_since = now;
    if (now - *trouble_since > patience_)
      throw Error("gave up on ", access_.address.name(), ": ", error.what(), "; the same command resumes the slide");
    progress_.advance(0);
    std::this_thread::sleep_for(kPause);
  };
  while (true) {
    try {
      if (!link_) connect();
      return attempt();
    } catch (const LinkLost& lost) {
      bear(lost);
    } catch (const Refused& refused) {
      if (!refused.may_pass_later()) throw;
      bear(refused);
    }
  }
}

void ScanClient::send(const wire::Request& request) {
  const std::pair key(request.frame().prescan(), request.frame().field().index());
  persist([&] { return stored_.contains(key) ? wire::Reply() : link_->ask(request); });
  stored_.insert(key);
}

void ScanClient::drop_link_during(const wire::Request& request, double share) {
  const std::string bytes = framed(request);
  persist([&] {
    link_->channel().write(
        std::string_view(bytes).substr(0, static_cast<size_t>(share * static_cast<double>(bytes.size()))),
        ServiceLink::kAnswerTime);
    return wire::Reply();
  });
  link_.reset();
}

wire::Status ScanClient::end(uint32_t frame_count) {
  wire::Request request;
  request.mutable_end()->set_frame_count(frame_count);
  return persist([&] { return link_->ask(request); }).status();
}

wire::Status ScanClient::wait(const std::function<void(const wire::Status&)>& show) {
  wire::Request request;
  request.mutable_subscribe()->set_slide_id(begin_.begin().slide_id());
  const auto follow = [&] {
    for (link_->ask(request);;) {
      wire::Reply reply = link_->listen();
      last_answer_ = std::chrono::steady_clock::now();
      progress_.advance(0);
      if (!reply.has_status()) continue;
      show(reply.status());
      if (reply.status().state() != wire::Status::RECEIVING && reply.status().state() != wire::Status::FINISHING)
        return reply;
    }
  };
  wire::Status last = persist(follow).status();
  link_.reset();
  return last;
}

}  // namespace scanstain
