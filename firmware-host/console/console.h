#pragma once

#include "firmware-host/console/access.h"
#include "firmware-host/console/slide_pages.h"
#include "firmware-host/service/server.h"

namespace scanstain {

constexpr uint16_t kDefaultConsolePort = 7480;

/// The operator's page, its data, the health endpoint and the metrics. It only reads. Any thread may call any member.
class Console {
 public:
  Console(const Service& service, ConsoleAccess access)
      : service_(service), access_(std::move(access)), slides_(service) {}

  /// One link, as `http::serve`.
  void converse(ByteStream& stream, bool is_one_too_many);
  /// Call it now and then: open files would keep a deleted slide's space on the disk.
  void close_deleted_slides() { slides_.close_deleted(); }

 private:
  http::Response answer(const http::Request& request);

  const Service& service_;
  const ConsoleAccess access_;
  SlidePages slides_;
};

/// Puts a console on the network, at the server's address and under its TLS and token.
class ConsoleServer {
 public:
  /// Without a port it takes the default, or a free one if that is in use.
  ConsoleServer(const ServerOptions& options, std::optional<uint16_t> port, const Service& service, Progress& log);

  const std::string& url() const { return url_; }
  Console& console() { return console_; }

 private:
  ConsoleServer(const ServerOptions& options, std::unique_ptr<Listener> listener, const Service& service,
                Progress& log);

  const std::string url_;
  Console console_;
  LinkServer links_;
};

}  // namespace scanstain
