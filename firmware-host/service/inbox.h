#pragma once

#include <mutex>

#include "firmware-host/service/admission.h"
#include "firmware-host/slide_description.h"
#include "io/spool.h"

namespace scanstain {

/// What has been received of one slide. A frame is first stored, and later released to the analysis. Any thread may
/// call any member; those that turn a request down throw Refused.
class Inbox {
 public:
  explicit Inbox(Spool spool);

  const Spool& spool() const { return spool_; }
  const wire::Begin& begin() const { return spool_.slide().begin(); }

  /// Takes up what the spool already holds, and returns the frames as if just stored.
  std::vector<wire::SpooledFrame> recover(std::vector<std::string>& damaged);
  /// Returns once the frame is durable; empty if it already was.
  std::optional<wire::SpooledFrame> store(const wire::Frame& frame);
  void end(const wire::End& end);
  void abort();

  /// Each stored frame gets one of these calls.
  void release(const wire::SpooledFrame& frame);
  void discard(const wire::SpooledFrame& frame);

  struct News {
    std::vector<wire::SpooledFrame> frames;
    std::optional<wire::End> end;  ///< Only once every frame has been released.
  };
  /// What was released after the first `seen` frames.
  News news_since(size_t seen) const;

  struct Tally {
    int frames = 0;
    double pixels = 0;
    bool has_ended = false, is_aborted = false;
    Clock::time_point last_heard = Clock::now();
  };
  Tally tally() const;
  /// Those that were planned or counted by End, and are not here. Before the end, only those that a scan in the order
  /// of its indices has passed.
  std::vector<ScanRecord::MissingFrame> missing_frames() const;
  void list_stored(wire::Begun& begun) const;

 private:
  void admit(const wire::SpooledFrame& frame) const;
  void note_stored(const wire::SpooledFrame& frame);

  const Spool spool_;
  std::mutex writing_;        // held while the disk is written, so that requests take effect one by one
  mutable std::mutex mutex_;  // guards the rest, and is never held for long
  ScanExtent extent_;
  std::map<std::pair<bool, uint32_t>, uint32_t> fingerprints_;  // by prescan and index
  std::vector<wire::SpooledFrame> released_;
  std::optional<wire::End> end_;
  Tally tally_;
  bool is_in_order_ = true;
  std::array<int, 2> last_indices_{-1, -1};  // the last but one, and the last
};

}  // namespace scanstain
