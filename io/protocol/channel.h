#pragma once

#include <memory>

#include "common/file.h"
#include "io/protocol/framing.h"

namespace scanstain {

struct Address {
  std::string host;
  uint16_t port = kDefaultPort;

  /// HOST, HOST:PORT or [IPV6]:PORT.
  static Address parse(const std::string& given);
  std::string name() const;
};

/// A TCP link, perhaps under TLS, for one thread at a time.
class Channel : public ByteStream {
 public:
  /// On an accepted link, call this before anything else.
  virtual void shake_hands(Seconds timeout) = 0;
  /// Any thread may call this. It makes the present and all later calls throw.
  virtual void interrupt() = 0;
  /// Ends the link so that the peer still gets what was written, even if it is in the middle of sending.
  virtual void linger(Seconds timeout) = 0;
  virtual std::string peer() const = 0;
};

struct Trust {
  Path certificates;      ///< PEM. With them the link is TLS; without, only loopback is allowed.
  bool is_exact = false;  ///< The service must have the first of them, under any name. Otherwise its name is verified.
};

std::unique_ptr<Channel> connect_to(const Address& address, const Trust& trust, Seconds timeout);

struct TlsFiles {
  Path certificate, key;  ///< PEM; both empty for no TLS.
};

class Listener {
 public:
  /// The host must be an IP address. Port 0 takes a free one. `port_option` is how the user chooses another.
  Listener(const Address& address, const TlsFiles& tls, const char* port_option);
  ~Listener();

  Address address() const;
  /// Null once it is closed.
  std::unique_ptr<Channel> accept();
  /// Any thread may call this.
  void close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Throws unless the host is an IP address or "localhost".
bool is_loopback(const std::string& host);

/// Reads a token without the white space around it. Throws if it is too short to be safe.
std::string read_token(const Path& path);
/// Takes a time that tells nothing about either.
bool is_same_secret(const std::string& a, const std::string& b);

}  // namespace scanstain
