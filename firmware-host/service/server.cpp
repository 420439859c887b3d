#include "firmware-host/service/server.h"

namespace scanstain {
namespace {

/// Links past the limit that are kept just long enough to be told so.
constexpr int kSpareLinks = 8;

const ServerOptions& checked(const ServerOptions& options) {
  options.check();
  return options;
}

}  // namespace

void ServerOptions::check() const {
  if (!is_loopback(address.host) && (tls.certificate.empty() || rules.token.empty()))
    throw Error("other machines can reach ", address.host, ", so it needs --tls-cert, --tls-key and --token-file");
}

Server::Server(const ServerOptions& options, Service& service, Progress& log)
    : rules_(checked(options).rules),
      service_(service),
      log_(log),
      listener_(options.address, options.tls),
      acceptor_([this] { accept_links(); }) {}

Server::~Server() {
  listener_.close();
  acceptor_.join();
  service_.end_subscriptions();
  for (Link& link : links_)
    if (const std::lock_guard lock(mutex_); link.channel) link.channel->interrupt();
  for (Link& link : links_) link.thread.join();
}

void Server::accept_links() {
  while (std::unique_ptr<Channel> channel = listener_.accept()) {
    links_.remove_if([&](Link& link) {
      if (const std::lock_guard lock(mutex_); link.channel) return false;
      link.thread.join();
      return true;
    });
    if (std::ssize(links_) >= rules_.most_links + kSpareLinks) continue;
    const bool is_one_too_many = std::ssize(links_) >= rules_.most_links;
    Link& link = links_.emplace_back(Link{std::move(channel), {}});
    link.thread = std::thread([this, &link, is_one_too_many] { serve(link, is_one_too_many); });
  }
}

void Server::serve(Link& link, bool is_one_too_many) {
  Channel& channel = *link.channel;
  try {
    channel.shake_hands(rules_.hello_time);
    converse(channel, service_, rules_, budget_, is_one_too_many);
  } catch (const LinkLost&) {  // NOLINT(bugprone-empty-catch): that is how links end
  } catch (const std::exception& error) {
    channel.linger(Seconds(1));
    const auto now = std::chrono::steady_clock::now();
    if (const std::lock_guard lock(mutex_); now - last_logged_ > Seconds(1)) {
      last_logged_ = now;
      log_.note(text("Closed the link from ", channel.peer(), ": ", error.what()));
    }
  }
  const std::lock_guard lock(mutex_);
  link.channel.reset();
}

}  // namespace scanstain
