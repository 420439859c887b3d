#pragma once

#include <list>

#include "firmware-host/service/conversation.h"
#include "io/protocol/channel.h"

namespace scanstain {

struct ServerOptions {
  Address address{"127.0.0.1"};
  TlsFiles tls;
  LinkRules rules;

  /// Throws unless the address is loopback, or there are both TLS and a token.
  void check() const;
};

/// Puts a service on the network, with a thread for each link.
class Server {
 public:
  Server(const ServerOptions& options, Service& service, Progress& log);
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  Address address() const { return listener_.address(); }

 private:
  struct Link {
    std::unique_ptr<Channel> channel;  // null once the link has ended
    std::thread thread;
  };

  void accept_links();
  void serve(Link& link, bool is_one_too_many);

  const LinkRules rules_;
  Service& service_;
  Progress& log_;
  Listener listener_;
  ByteBudget budget_{2 * kLargestMessageBytes};
  std::mutex mutex_;  // guards the channels' pointers and the time below
  std::chrono::steady_clock::time_point last_logged_;
  std::list<Link> links_;  // the acceptor's
  std::thread acceptor_;
};

}  // namespace scanstain
