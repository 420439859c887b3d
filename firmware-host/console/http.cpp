#include "firmware-host/console/http.h"

#include <charconv>
#include <optional>
#include <utility>
// Boost 1.74's Asio needs <utility> first.
#include <boost/algorithm/string/split.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "common/json.h"
#include "common/letter_case.h"
#include "io/codecs/deflate.h"

namespace scanstain::http {
namespace {

namespace beast = boost::beast;

constexpr Seconds kIdleTime{20}, kRequestTime{10}, kWriteTime{30};
constexpr size_t kFilePartBytes = 256 << 10, kSmallestDeflatedBytes = 32 << 10;

using Message = beast::http::request<beast::http::string_body>;

std::string percent_decoded(std::string_view coded) {
  std::string plain;
  for (size_t i = 0; i < coded.size(); ++i) {
    auto byte = static_cast<unsigned char>(coded[i]);
    if (byte == '%') {
      if (i + 2 >= coded.size() || std::from_chars(&coded[i + 1], &coded[i + 2] + 1, byte, 16).ptr != &coded[i + 2] + 1)
        throw Failure(400, "the address has a stray %");
      i += 2;
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

std::vector<std::string> parts_of(const std::string& list, char separator) {
  std::vector<std::string> parts;
  if (!list.empty()) boost::split(parts, list, [&](char letter) { return letter == separator; });
  return parts;
}

Request request_from(const Message& message) {
  const std::string target(message.target());
  if (!target.starts_with('/')) throw Failure(400, "the address must start with /");
  const size_t mark = std::min(target.find('?'), target.size());
  Request request{message.method() == beast::http::verb::head ? "GET" : std::string(message.method_string())};
  for (const std::string& part : parts_of(target.substr(1, mark - 1), '/'))
    request.path.push_back(percent_decoded(part));
  for (const std::string& pair : parts_of(target.substr(std::min(mark + 1, target.size())), '&'))
    if (const size_t equals = pair.find('='); equals != std::string::npos)
      request.query[pair.substr(0, equals)] = percent_decoded(pair.substr(equals + 1));
  for (const auto& field : message) {
    std::string& value = request.headers[lower_case(std::string(field.name_string()))];
    value += text(value.empty() ? "" : ", ", field.value());
  }
  request.body = message.body();
  return request;
}

/// `unread` carries bytes from one request to the next.
Message read_message(ByteStream& stream, std::string& unread) {
  beast::http::request_parser<beast::http::string_body> parser;
  parser.header_limit(kLargestHeaderBytes);
  parser.body_limit(kLargestBodyBytes);
  std::optional<Clock::time_point> deadline;
  size_t total_bytes = 0;
  while (!parser.is_done()) {
    beast::error_code problem = beast::http::error::need_more;
    if (!unread.empty()) {
      deadline = deadline.value_or(Clock::now() + std::chrono::duration_cast<Clock::duration>(kRequestTime));
      const size_t used = parser.put(boost::asio::buffer(unread), problem);
      unread.erase(0, used);
      total_bytes += used;
    }
    if (problem == beast::http::error::header_limit || problem == beast::http::error::body_limit ||
        (problem && total_bytes + unread.size() > kLargestHeaderBytes + kLargestBodyBytes))
      throw Failure(problem == beast::http::error::body_limit ? 413 : 431, "the request is too large");
    if (problem == beast::http::error::need_more) {
      std::array<char, 4096> bytes{};
      unread.append(bytes.data(),
                    stream.read_some(bytes.data(), bytes.size(), deadline ? *deadline - Clock::now() : kIdleTime));
    } else if (problem) {
      throw Failure(400, "this is not HTTP: ", problem.message());
    }
  }
  return parser.release();
}

struct Span {
  uint64_t first, end;
};

/// "bytes=FIRST-" or "bytes=FIRST-LAST", as a resumed download asks. Other forms get the whole file.
std::optional<Span> asked_range(const Request& request, uint64_t size_bytes) {
  constexpr std::string_view kUnit = "bytes=";
  const std::string range = request.header("range");
  if (!range.starts_with(kUnit)) return std::nullopt;
  const char* end = range.data() + range.size();
  uint64_t first = 0, last = UINT64_MAX;
  const auto [dash, problem] = std::from_chars(range.data() + kUnit.size(), end, first);
  if (problem != std::errc() || *dash != '-' || std::from_chars(dash + 1, end, last).ptr != end || first > last ||
      first >= size_bytes)
    return std::nullopt;
  return Span{first, std::min(last, size_bytes - 1) + 1};
}

void send(ByteStream& stream, const Request& request, Response response, bool is_head, bool keeps_alive) {
  Span span{0, response.file ? response.file->size_bytes() : 0};
  if (response.file) {
    response.headers["Accept-Ranges"] = "bytes";
    const std::string validator = request.header("if-range");
    if (const auto range = asked_range(request, span.end);
        range && (validator.empty() || validator == response.headers["ETag"])) {
      response.status = 206;
      response.headers["Content-Range"] = text("bytes ", range->first, '-', range->end - 1, '/', span.end);
      span = *range;
    }
  } else if (response.body.size() >= kSmallestDeflatedBytes && request.header("accept-encoding").contains("deflate")) {
    response.body = deflate(std::as_bytes(std::span(response.body)));
    response.headers["Content-Encoding"] = "deflate";
  }
  beast::http::response<beast::http::empty_body> head;
  head.result(response.status);
  for (const auto& [name, value] : response.headers) head.set(name, value);
  head.set(beast::http::field::content_type, response.type);
  if (response.status != 204) head.content_length(response.body.size() + span.end - span.first);
  head.keep_alive(keeps_alive);
  stream.write(text(head.base()) + (is_head ? "" : response.body), kWriteTime);
  for (uint64_t next = span.first; !is_head && next < span.end; next += kFilePartBytes)
    stream.write(response.file->read(next, std::min<uint64_t>(kFilePartBytes, span.end - next)), kWriteTime);
}

std::string value_or_empty(const std::map<std::string, std::string>& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

}  // namespace

std::string Request::header(const std::string& name) const { return value_or_empty(headers, name); }
std::string Request::parameter(const std::string& name) const { return value_or_empty(query, name); }

void serve(ByteStream& stream, const std::map<std::string, std::string>& common_headers,
           const std::function<Response(const Request&)>& handler) {
  std::string unread;
  for (bool keeps_alive = true; keeps_alive;) {
    keeps_alive = false;
    bool is_head = false;
    Request request;
    Response response;
    try {
      const Message message = read_message(stream, unread);
      is_head = message.method() == beast::http::verb::head;
      request = request_from(message);
      response = handler(request);
      keeps_alive = message.keep_alive() && response.status < 400;
    } catch (const LinkLost&) {
      throw;
    } catch (const std::exception& error) {
      const auto* failure = dynamic_cast<const Failure*>(&error);
      response = {.status = failure != nullptr ? failure->status : 500, .body = valid_utf8(error.what()) + '\n'};
    }
    response.headers.insert(common_headers.begin(), common_headers.end());
    send(stream, request, std::move(response), is_head, keeps_alive);
  }
}

std::string percent_encoded(std::string_view plain) {
  std::string coded;
  for (const unsigned char byte : plain)
    coded += std::isalnum(byte) != 0 || byte == '.' || byte == '-' || byte == '_'
                 ? text(byte)
                 : text('%', std::hex, byte / 16, byte % 16);
  return coded;
}

}  // namespace scanstain::http
