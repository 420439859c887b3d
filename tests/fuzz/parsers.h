#pragma once

#include "firmware-host/console/console.h"
#include "firmware-host/service/conversation.h"
#include "tests/support/scratch_folder.h"

// What the seeded tests and libFuzzer both feed bytes to.
namespace scanstain::testing {

/// Gives some bytes, and keeps what is written.
struct MemoryStream final : ByteStream {
  std::string_view unread;
  std::string written;

  explicit MemoryStream(std::string_view bytes) : unread(bytes) {}
  void read(void* data, size_t bytes, Seconds timeout) override;
  void write(std::string_view bytes, Seconds timeout) override;
  /// A few bytes at a time, so that messages are cut anywhere.
  size_t read_some(void* data, size_t most_bytes, Seconds timeout) override;
};

/// A real service in a temporary folder, with tiny networks.
class FuzzedService {
 public:
  FuzzedService();

  /// Plays the bytes as one link, and returns the replies. Slides that they leave open are aborted.
  std::vector<wire::Reply> converse_with(std::string_view bytes);
  /// Plays the bytes as one link to the console, which has one finished slide, and returns what it wrote.
  std::string browse_with(std::string_view bytes);
  /// Whether anything was written outside the spool, the models and the results.
  bool has_strayed() const;

 private:
  ScratchFolder folder_, model_folder_;
  Progress silent_;
  Service service_;
  Console console_;
};

/// With up to three bytes changed, repeated or cut off.
std::string mutated(std::string bytes, Random& random);

/// A whole link that sends a small slide.
std::string sample_conversation();

/// A link that asks for each kind of thing that the console has.
std::string sample_browsing();

/// Puts the bytes in place of each record of a small spool in turn, and uses it as a restart would. Returns how many
/// frames then had wrong pixels without being reported as damaged.
int wrong_frames_from_spool(std::string_view bytes);
/// The spool's records: the slide, a frame and the end.
std::vector<std::string> sample_records();

}  // namespace scanstain::testing
