#pragma once

#include "firmware-host/console/http.h"

namespace scanstain {

/// Who may read the console. docs/console.md gives the rules.
class ConsoleAccess {
 public:
  /// `token` is empty if none is needed, which only loopback allows.
  ConsoleAccess(std::string token, bool has_tls, uint16_t port);

  /// Throws if another web site is behind the request.
  void check_origin(const http::Request& request) const;
  bool is_authorised(const http::Request& request) const;
  /// The body is the token. The answer sets a cookie that opens the console and nothing else.
  http::Response log_in(const http::Request& request) const;

  /// For every response.
  static const std::map<std::string, std::string>& headers();

 private:
  const std::string token_;
  const bool has_tls_;
  const std::string cookie_name_, cookie_value_;
};

}  // namespace scanstain
