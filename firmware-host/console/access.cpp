#include "firmware-host/console/access.h"

#include <boost/algorithm/string/trim.hpp>

#include "common/letter_case.h"
#include "io/protocol/channel.h"
#include "model/sha256.h"

namespace scanstain {
namespace {

constexpr int kCookieLifeS = 30 * 24 * 3600;

bool names_loopback(const std::string& host_header) {
  try {
    return is_loopback(lower_case(Address::parse(host_header).host));
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

ConsoleAccess::ConsoleAccess(std::string token, bool has_tls, uint16_t port)
    : token_(std::move(token)),
      has_tls_(has_tls),
      cookie_name_(text("scanstain-", port, '=')),  // browsers share cookies between ports
      cookie_value_(sha256_digits({"scanstain console ", token_})) {}

void ConsoleAccess::check_origin(const http::Request& request) const {
  const std::string host = request.header("host"), origin = request.header("origin"),
                    site = request.header("sec-fetch-site");
  // A site that points its own name at this machine would count as the same origin. It cannot have the token.
  if (token_.empty() && !names_loopback(host))
    throw http::Failure(403, "without a token, the console answers only to localhost and loopback addresses");
  const bool follows_link =
      request.method == "GET" && request.path.empty() && request.header("sec-fetch-dest") == "document";
  if ((!origin.empty() && origin != "http://" + host && origin != "https://" + host) ||
      (!site.empty() && site != "same-origin" && site != "none" && !follows_link))
    throw http::Failure(403, "other web sites may not use the console");
}

bool ConsoleAccess::is_authorised(const http::Request& request) const {
  if (token_.empty() || is_same_secret(request.header("authorization"), "Bearer " + token_)) return true;
  const std::string cookies = request.header("cookie");
  const size_t start = cookies.find(cookie_name_);
  return start != std::string::npos &&
         is_same_secret(cookies.substr(start + cookie_name_.size(), kSha256Digits), cookie_value_);
}

http::Response ConsoleAccess::log_in(const http::Request& request) const {
  if (!is_same_secret(boost::trim_copy(request.body), token_)) throw http::Failure(401, "That is not the token.");
  return {.status = 204,
          .headers = {{"Set-Cookie", text(cookie_name_, cookie_value_, "; Path=/; HttpOnly; SameSite=Strict; Max-Age=",
                                          kCookieLifeS, has_tls_ ? "; Secure" : "")}}};
}

const std::map<std::string, std::string>& ConsoleAccess::headers() {
  static const std::map<std::string, std::string> kHeaders{
      {"Cache-Control", "no-store"},
      {"Content-Security-Policy",
       "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
      {"Cross-Origin-Opener-Policy", "same-origin"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Referrer-Policy", "same-origin"},
      {"X-Content-Type-Options", "nosniff"},
      {"X-Frame-Options", "DENY"}};
  return kHeaders;
}

}  // namespace scanstain
