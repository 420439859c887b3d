#include "firmware-host/service/server.h"

namespace scanstain {

void ServerOptions::check() const {
  if (!is_loopback(address.host) && (tls.certificate.empty() || rules.token.empty()))
    throw Error("other machines can reach ", address.host, ", so it needs --tls-cert, --tls-key and --token-file");
}

std::unique_ptr<Listener> ServerOptions::listen(uint16_t port, const char* port_option) const {
  check();
  return std::make_unique<Listener>(Address{address.host, port}, tls, port_option);
}

Server::Server(const ServerOptions& options, Service& service, Progress& log)
    : rules_(options.rules),
      service_(service),
      links_(
          options.listen(options.address.port, "--port"), rules_.most_links, rules_.hello_time,
          [this](Channel& channel, bool is_one_too_many) {
            converse(channel, channel.peer(), service_, rules_, budget_, is_one_too_many);
          },
          log) {}

}  // namespace scanstain
