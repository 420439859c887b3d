#pragma once

#include <functional>
#include <map>
#include <memory>

#include "common/file.h"
#include "io/protocol/framing.h"

// HTTP/1.1 on one link, over Beast's parser.
namespace scanstain::http {

constexpr size_t kLargestHeaderBytes = 16 << 10, kLargestBodyBytes = 4 << 10;

struct Request {
  std::string method;                          ///< HEAD arrives as GET.
  std::vector<std::string> path;               ///< Decoded, part by part; empty for "/".
  std::map<std::string, std::string> query;    ///< Decoded.
  std::map<std::string, std::string> headers;  ///< By their names in lower case.
  std::string body;

  /// Empty if there is none.
  std::string header(const std::string& name) const;
  std::string parameter(const std::string& name) const;
};

struct Response {
  int status = 200;
  std::string type = "text/plain; charset=utf-8";
  std::string body;
  std::map<std::string, std::string> headers;
  std::unique_ptr<File> file;  ///< Sent in place of the body, or the range of it that was asked for.
};

/// A handler may throw this to answer with a line of text.
struct Failure : Error {
  int status;

  template <class... Parts>
  explicit Failure(int code, const Parts&... parts) : Error(parts...), status(code) {}
};

/// Answers requests until the link is to be closed, or throws LinkLost. Every response has `common_headers`, except
/// where it has its own.
void serve(ByteStream& stream, const std::map<std::string, std::string>& common_headers,
           const std::function<Response(const Request&)>& handler);

std::string percent_encoded(std::string_view plain);

}  // namespace scanstain::http
