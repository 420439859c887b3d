#pragma once

#include "firmware-host/service/conversation.h"
#include "firmware-host/service/link_server.h"

namespace scanstain {

struct ServerOptions {
  Address address{"127.0.0.1"};
  TlsFiles tls;
  LinkRules rules;

  /// Throws unless the address is loopback, or there are both TLS and a token.
  void check() const;
  /// On that address and under that TLS, once it has passed the check.
  std::unique_ptr<Listener> listen(uint16_t port, const char* port_option) const;
};

/// Puts a service's protocol on the network.
class Server {
 public:
  Server(const ServerOptions& options, Service& service, Progress& log);
  ~Server() { service_.end_subscriptions(); }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  Address address() const { return links_.address(); }

 private:
  const LinkRules rules_;
  Service& service_;
  ByteBudget budget_{2 * kLargestMessageBytes};
  LinkServer links_;
};

}  // namespace scanstain
