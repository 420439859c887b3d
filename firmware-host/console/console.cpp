#include "firmware-host/console/console.h"

#include "firmware-host/console/assets.h"
#include "firmware-host/health/overview.h"

namespace scanstain {
namespace {

constexpr int kMostLinks = 128;

std::unique_ptr<Listener> listen(const ServerOptions& options, std::optional<uint16_t> port) {
  try {
    return options.listen(port.value_or(options.address.port == 0 ? 0 : kDefaultConsolePort), "--console-port");
  } catch (const Error&) {
    if (port) throw;
    return options.listen(0, "--console-port");
  }
}

http::Response health(const Json& overview) {
  http::Response response = json_response({{"health", overview.at("health")}, {"warnings", overview.at("warnings")}});
  if (overview.at("health") == "fault") response.status = 503;
  return response;
}

}  // namespace

void Console::converse(ByteStream& stream, bool is_one_too_many) {
  http::serve(stream, ConsoleAccess::headers(), [&](const http::Request& request) {
    if (is_one_too_many) throw http::Failure(503, "the console already has ", kMostLinks, " links");
    return answer(request);
  });
}

http::Response Console::answer(const http::Request& request) {
  access_.check_origin(request);
  const std::span<const std::string> path = request.path;
  const auto is = [&](std::initializer_list<const char*> parts) {
    return std::equal(path.begin(), path.end(), parts.begin(), parts.end());
  };
  if (request.method == "POST" && is({"login"})) return access_.log_in(request);
  if (request.method != "GET")
    return {.status = 405, .body = "the console only reads\n", .headers = {{"Allow", "GET, HEAD"}}};

  // The page's own files hold no data, and it is they that ask for the token.
  std::optional<http::Response> asset =
      path.size() > 1 ? std::nullopt : find_asset(path.empty() ? "index.html" : path[0]);
  if (asset && !path.empty()) return std::move(*asset);
  if (!access_.is_authorised(request)) {
    http::Response refusal = asset ? std::move(*asset) : http::Response{.body = "the token is missing or wrong\n"};
    refusal.status = 401;
    refusal.headers["WWW-Authenticate"] = "Bearer";
    return refusal;
  }
  if (asset) return std::move(*asset);
  if (is({"api", "status"})) return json_response(overview_json(service_.state()));
  if (is({"health"})) return health(overview_json(service_.state()));
  if (is({"metrics"}))
    return {.type = "text/plain; version=0.0.4; charset=utf-8", .body = metrics_text(service_.state())};
  if (path.size() >= 2 && path[0] == "api" && path[1] == "slides") return slides_.answer(path.subspan(2), request);
  throw http::Failure(404, "there is no such page");
}

ConsoleServer::ConsoleServer(const ServerOptions& options, std::optional<uint16_t> port, const Service& service,
                             Progress& log)
    : ConsoleServer(options, listen(options, port), service, log) {}

ConsoleServer::ConsoleServer(const ServerOptions& options, std::unique_ptr<Listener> listener, const Service& service,
                             Progress& log)
    : url_(text(options.tls.certificate.empty() ? "http://" : "https://", listener->address().name(), '/')),
      console_(service, {options.rules.token, !options.tls.certificate.empty(), listener->address().port}),
      links_(
          std::move(listener), kMostLinks, options.rules.hello_time,
          [this](Channel& channel, bool is_one_too_many) {
            pthread_setname_np(pthread_self(), "console");  // so that top -H shows what it costs
            console_.converse(channel, is_one_too_many);
            channel.linger(Seconds(1));
          },
          log) {}

}  // namespace scanstain
