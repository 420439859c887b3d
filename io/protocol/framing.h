#pragma once

#include "common/clock.h"
#include "common/error.h"
#include "common/image.h"
#include "scanstain.pb.h"

namespace scanstain {

constexpr uint32_t kProtocolVersion = 1;
constexpr uint16_t kDefaultPort = 7420;
constexpr size_t kLargestHelloBytes = 4 << 10, kLargestControlBytes = 4 << 20, kLargestFrameBytes = 128 << 20;
constexpr size_t kLargestMessageBytes = kLargestFrameBytes + (4 << 10);

constexpr uint32_t kMostFrames = 50'000;

/// The link closed, broke or timed out.
struct LinkLost : Error {
  using Error::Error;
};

/// A request that the service turns down.
struct Refused : Error {
  wire::Refusal::Reason reason;

  template <class... Parts>
  explicit Refused(wire::Refusal::Reason why, const Parts&... parts) : Error(parts...), reason(why) {}
  bool may_pass_later() const { return reason == wire::Refusal::DISK || reason == wire::Refusal::BUSY; }
};

/// Each call moves all of the bytes in time, or throws LinkLost.
class ByteStream {
 public:
  virtual ~ByteStream() = default;
  virtual void read(void* data, size_t bytes, Seconds timeout) = 0;
  virtual void write(std::string_view bytes, Seconds timeout) = 0;
  /// Waits for one byte, and returns how many came.
  virtual size_t read_some(void* data, size_t most_bytes, Seconds timeout) = 0;
};

/// The message after its length.
std::string framed(const google::protobuf::MessageLite& message);

/// A message is read in two steps, so that memory can be set aside between them. They throw Refused on nonsense.
size_t read_length(ByteStream& stream, size_t most_bytes, Seconds timeout);
wire::Request read_request(ByteStream& stream, size_t bytes, Seconds timeout);
wire::Reply read_reply(ByteStream& stream, Seconds timeout);

constexpr int bytes_per_pixel(uint32_t bit_depth) { return bit_depth > 8 ? 2 : 1; }
constexpr uint16_t brightest_value(uint32_t bit_depth) { return bit_depth > 8 ? UINT16_MAX : UINT8_MAX; }
std::string pixel_bytes(const Image16& image, uint32_t bit_depth);

}  // namespace scanstain
