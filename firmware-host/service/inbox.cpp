#include "firmware-host/service/inbox.h"

namespace scanstain {
namespace {

const wire::Begin& checked(const wire::Begin& begin) {
  check_begin(begin);
  return begin;
}

std::pair<bool, uint32_t> key_of(const wire::SpooledFrame& frame) { return {frame.prescan(), frame.field().index()}; }
uint32_t fingerprint_of(const wire::SpooledFrame& frame) { return fnv1a(frame.SerializeAsString()); }
double pixels_of(const wire::SpooledFrame& frame) {
  return static_cast<double>(frame.field().width()) * frame.field().height();
}

}  // namespace

Inbox::Inbox(Spool spool) : spool_(std::move(spool)), extent_(checked(begin())) {}

std::vector<wire::SpooledFrame> Inbox::recover(std::vector<std::string>& damaged) {
  const std::lock_guard lock(mutex_);
  std::vector<wire::SpooledFrame> frames;
  for (const wire::SpooledFrame& frame : spool_.stored_frames(damaged)) {
    try {
      check_field(frame.field(), begin().bit_depth());
      if (!frame.prescan()) extent_.check(frame.field());
      note_stored(frames.emplace_back(frame));
    } catch (const Refused& refusal) {
      damaged.emplace_back(refusal.what());
    }
  }
  is_in_order_ = frames.empty();  // the spool does not keep their order
  end_ = spool_.stored_end();
  tally_.has_ended = end_.has_value();
  return frames;
}

void Inbox::admit(const wire::SpooledFrame& frame) const {
  if (tally_.has_ended || tally_.is_aborted)
    throw Refused(wire::Refusal::INVALID, "the slide has ", tally_.is_aborted ? "been aborted" : "ended",
                  ", and takes no more frames");
  if (frame.prescan()) {
    if (frame.field().index() >= begin().prescan_frames())
      throw Refused(wire::Refusal::INVALID, "a prescan frame's index must be below prescan_frames, which is ",
                    begin().prescan_frames());
    return;
  }
  if (tally_.frames == 0 && fingerprints_.size() < begin().prescan_frames())
    throw Refused(wire::Refusal::INVALID, "the prescan comes first, and only ", fingerprints_.size(), " of its ",
                  begin().prescan_frames(), " frames have arrived");
  if (tally_.frames == kMostFrames)
    throw Refused(wire::Refusal::INVALID, "a slide has at most ", kMostFrames, " frames");
  extent_.check(frame.field());
}

void Inbox::note_stored(const wire::SpooledFrame& frame) {
  fingerprints_[key_of(frame)] = fingerprint_of(frame);
  tally_.last_heard = Clock::now();
  if (frame.prescan()) return;
  const int index = position_of(frame.field()).index;
  is_in_order_ = is_in_order_ && index > last_indices_[1];
  last_indices_ = {last_indices_[1], index};
  extent_.add(frame.field());
  ++tally_.frames;
  tally_.pixels += pixels_of(frame);
}

std::optional<wire::SpooledFrame> Inbox::store(const wire::Frame& frame) {
  const wire::Field& field = frame.field();
  check_field(field, begin().bit_depth());
  const size_t expected_bytes = size_t{field.width()} * field.height() * bytes_per_pixel(begin().bit_depth());
  if (frame.pixels().size() != expected_bytes)
    throw Refused(wire::Refusal::INVALID, "frame ", field.index(), " has ", frame.pixels().size(), " bytes, but ",
                  field.width(), " x ", field.height(), " pixels of ", begin().bit_depth(), " bits are ",
                  expected_bytes);
  wire::SpooledFrame header = Spool::header_of(frame);
  const std::lock_guard writing(writing_);
  std::unique_lock lock(mutex_);
  if (const auto earlier = fingerprints_.find(key_of(header)); earlier != fingerprints_.end()) {
    if (earlier->second == fingerprint_of(header)) return std::nullopt;
    throw Refused(wire::Refusal::INVALID, "another frame with index ", field.index(),
                  " is already stored; give a retake a new, higher index");
  }
  admit(header);
  lock.unlock();
  spool_.store(header, frame.pixels());
  lock.lock();
  note_stored(header);
  return header;
}

void Inbox::end(const wire::End& end) {
  const std::lock_guard writing(writing_);
  const Tally now = tally();
  if (now.has_ended) return;
  if (now.is_aborted) throw Refused(wire::Refusal::INVALID, "the slide has been aborted");
  if (now.frames == 0) throw Refused(wire::Refusal::INVALID, "the slide has no frames; send some, or abort it");
  if (end.frame_count() > kMostFrames)
    throw Refused(wire::Refusal::INVALID, "a slide has at most ", kMostFrames, " frames");
  spool_.store(end);
  const std::lock_guard lock(mutex_);
  end_ = end;
  tally_.has_ended = true;
}

void Inbox::abort() {
  const std::scoped_lock locks(writing_, mutex_);
  tally_.is_aborted = true;
}

void Inbox::release(const wire::SpooledFrame& frame) {
  const std::lock_guard lock(mutex_);
  released_.push_back(frame);
}

void Inbox::discard(const wire::SpooledFrame& frame) {
  const std::lock_guard lock(mutex_);
  fingerprints_.erase(key_of(frame));
  if (frame.prescan()) return;
  --tally_.frames;
  tally_.pixels -= pixels_of(frame);
}

Inbox::News Inbox::news_since(size_t seen) const {
  const std::lock_guard lock(mutex_);
  return {{released_.begin() + static_cast<ptrdiff_t>(seen), released_.end()},
          released_.size() == fingerprints_.size() ? end_ : std::nullopt};
}

Inbox::Tally Inbox::tally() const {
  const std::lock_guard lock(mutex_);
  return tally_;
}

std::vector<ScanRecord::MissingFrame> Inbox::missing_frames() const {
  const std::lock_guard lock(mutex_);
  std::map<int, std::optional<StagePoint>> absent;
  const auto expect = [&](int index, std::optional<StagePoint> planned_um) {
    if (!fingerprints_.contains({false, index})) absent[index] = planned_um;
  };
  for (int index = 0; end_ && index < static_cast<int>(std::min(end_->frame_count(), kMostFrames)); ++index)
    expect(index, {});
  // One leap may be the turn of a serpentine, and many are a scan down the columns.
  for (const wire::Field& field : begin().plan())
    if (const FramePosition planned = position_of(field); end_ || (is_in_order_ && planned.index < last_indices_[0]))
      expect(planned.index, planned.centre_um);
  std::vector<ScanRecord::MissingFrame> missing;
  if (!end_ && 4 * std::ssize(absent) > tally_.frames) return missing;
  missing.reserve(absent.size());
  for (const auto& [index, planned_um] : absent) missing.push_back({index, planned_um});
  return missing;
}

void Inbox::list_stored(wire::Begun& begun) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, fingerprint] : fingerprints_)
    key.first ? begun.add_stored_prescan_frames(key.second) : begun.add_stored_frames(key.second);
}

}  // namespace scanstain
