#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "common/progress.h"
#include "io/protocol/channel.h"

namespace scanstain {

/// Accepts links, with a thread for each.
class LinkServer {
 public:
  /// Runs after the TLS handshake. A link past the limit is kept just long enough to be told so.
  using Handler = std::function<void(Channel& channel, bool is_one_too_many)>;

  LinkServer(std::unique_ptr<Listener> listener, int most_links, Seconds handshake_time, Handler handler,
             Progress& log);
  /// Interrupts the links, and waits for their handlers.
  ~LinkServer();
  LinkServer(const LinkServer&) = delete;
  LinkServer& operator=(const LinkServer&) = delete;

  Address address() const { return listener_->address(); }

 private:
  struct Link {
    std::unique_ptr<Channel> channel;  // null once the link has ended
    std::thread thread;
  };

  void accept_links();
  void serve(Link& link, bool is_one_too_many);

  const std::unique_ptr<Listener> listener_;
  const int most_links_;
  const Seconds handshake_time_;
  const Handler handler_;
  Progress& log_;
  std::mutex mutex_;  // guards the channels' pointers and the time below
  Clock::time_point last_logged_;
  std::list<Link> links_;  // the acceptor's
  std::thread acceptor_;
};

}  // namespace scanstain
