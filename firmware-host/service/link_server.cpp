#include "firmware-host/service/link_server.h"

namespace scanstain {
namespace {

constexpr int kSpareLinks = 8;

}  // namespace

LinkServer::LinkServer(std::unique_ptr<Listener> listener, int most_links, Seconds handshake_time, Handler handler,
                       Progress& log)
    : listener_(std::move(listener)),
      most_links_(most_links),
      handshake_time_(handshake_time),
      handler_(std::move(handler)),
      log_(log),
      acceptor_([this] { accept_links(); }) {}

LinkServer::~LinkServer() {
  listener_->close();
  acceptor_.join();
  for (Link& link : links_)
    if (const std::lock_guard lock(mutex_); link.channel) link.channel->interrupt();
  for (Link& link : links_) link.thread.join();
}

void LinkServer::accept_links() {
  while (std::unique_ptr<Channel> channel = listener_->accept()) {
    links_.remove_if([&](Link& link) {
      if (const std::lock_guard lock(mutex_); link.channel) return false;
      link.thread.join();
      return true;
    });
    if (std::ssize(links_) >= most_links_ + kSpareLinks) continue;
    const bool is_one_too_many = std::ssize(links_) >= most_links_;
    Link& link = links_.emplace_back(Link{std::move(channel), {}});
    link.thread = std::thread([this, &link, is_one_too_many] { serve(link, is_one_too_many); });
  }
}

void LinkServer::serve(Link& link, bool is_one_too_many) {
  Channel& channel = *link.channel;
  try {
    channel.shake_hands(handshake_time_);
    handler_(channel, is_one_too_many);
  } catch (const LinkLost&) {  // NOLINT(bugprone-empty-catch): that is how links end
  } catch (const std::exception& error) {
    channel.linger(Seconds(1));
    const auto now = Clock::now();
    if (const std::lock_guard lock(mutex_); now - last_logged_ > Seconds(1)) {
      last_logged_ = now;
      log_.note(text("Closed the link from ", channel.peer(), ": ", error.what()));
    }
  }
  const std::lock_guard lock(mutex_);
  link.channel.reset();
}

}  // namespace scanstain
