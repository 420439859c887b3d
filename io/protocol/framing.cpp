#include "io/protocol/framing.h"

#include <array>

#include <google/protobuf/io/coded_stream.h>

#include <boost/endian/conversion.hpp>

namespace scanstain {
namespace {

constexpr size_t kLengthBytes = 4;

/// Parsing a list can take many times its size. A frame has no lists, so it alone may be large.
bool is_one_frame(const std::string& body) {
  constexpr uint32_t kFrameTag = wire::Request::kFrameFieldNumber << 3 | 2;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(body.data()),
                                               static_cast<int>(body.size()));
  uint32_t length = 0;
  return input.ReadTag() == kFrameTag && input.ReadVarint32(&length) && length == body.size() - input.CurrentPosition();
}

std::string read_body(ByteStream& stream, size_t bytes, Seconds timeout) {
  std::string body(bytes, '\0');
  stream.read(body.data(), bytes, timeout);
  return body;
}

template <class Message>
Message parsed(const std::string& body) {
  const google::protobuf::LogSilencer no_second_report;
  Message message;
  if (!message.ParseFromString(body) || message.kind_case() == Message::KIND_NOT_SET)
    throw Refused(wire::Refusal::INVALID, "a message is not one of scanstain.proto, version ", kProtocolVersion);
  return message;
}

}  // namespace

std::string framed(const google::protobuf::MessageLite& message) {
  std::string bytes(kLengthBytes, '\0');
  message.AppendToString(&bytes);
  boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size() - kLengthBytes);
  return bytes;
}

size_t read_length(ByteStream& stream, size_t most_bytes, Seconds timeout) {
  std::array<unsigned char, kLengthBytes> prefix{};
  stream.read(prefix.data(), prefix.size(), timeout);
  const size_t bytes = boost::endian::load_big_u32(prefix.data());
  if (bytes > most_bytes)
    throw Refused(wire::Refusal::INVALID, "a message of ", bytes, " bytes is past the limit of ", most_bytes,
                  "; or the two ends do not agree on the protocol or on TLS");
  return bytes;
}

wire::Request read_request(ByteStream& stream, size_t bytes, Seconds timeout) {
  const std::string body = read_body(stream, bytes, timeout);
  if (bytes > kLargestControlBytes && !is_one_frame(body))
    throw Refused(wire::Refusal::INVALID, "only a frame may be larger than ", kLargestControlBytes, " bytes");
  return parsed<wire::Request>(body);
}

wire::Reply read_reply(ByteStream& stream, Seconds timeout) {
  return parsed<wire::Reply>(read_body(stream, read_length(stream, kLargestMessageBytes, timeout), timeout));
}

std::string pixel_bytes(const Image16& image, uint32_t bit_depth) {
  if (bytes_per_pixel(bit_depth) == 1) return {image.pixels.begin(), image.pixels.end()};
  return {reinterpret_cast<const char*>(image.pixels.data()), 2 * image.pixels.size()};
}

}  // namespace scanstain
