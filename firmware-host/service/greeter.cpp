#include "firmware-host/service/greeter.h"

namespace scanstain {
namespace {

constexpr Seconds kOldestPreview{0.7}, kShortestScannerInterval{0.1};

/// Previews for the console must not slow staining, so they are made only while frames come at a scanner's pace.
bool wants_preview(const Greeter::Arrival& arrival) {
  const LiveSlide& slide = *arrival.slide;
  if (!arrival.time || Clock::now() - *arrival.time > kOldestPreview || arrival.frame.prescan() ||
      slide.inbox.begin().stitched())
    return false;
  return slide.view.is_watched() || (*arrival.time - slide.last_arrival > kShortestScannerInterval &&
                                     slide.view.would_show_preview() && !slide.inbox.tally().has_ended);
}

}  // namespace

Greeter::Greeter(Path scratch_folder, Progress& log, std::function<void()> released)
    : scratch_folder_(std::move(scratch_folder)),
      log_(log),
      released_(std::move(released)),
      thread_([this] { greet_arrivals(); }) {}

Greeter::~Greeter() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Greeter::add(Arrival arrival) {
  const std::lock_guard lock(mutex_);
  arrivals_.push_back(std::move(arrival));
  changed_.notify_one();
}

void Greeter::greet_arrivals() {
  std::optional<Previewer> previewer;
  while (true) {
    pulse_.beat();
    if (previewer && previewer->engine().use_count() == 1) previewer.reset();  // neither a slot nor a slide has it
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, Seconds(1), [&] { return is_stopping_ || !arrivals_.empty(); })) continue;
    if (is_stopping_) return;
    const Arrival arrival = std::move(arrivals_.front());
    arrivals_.pop_front();
    lock.unlock();
    greet(arrival, previewer);
    released_();
  }
}

/// A frame reaches the analysis only after its preview, so that no preview follows the results that replace it.
void Greeter::greet(const Arrival& arrival, std::optional<Previewer>& previewer) {
  LiveSlide& slide = *arrival.slide;
  if (slide.inbox.tally().is_aborted) return;
  if (!arrival.time && !slide.inbox.spool().are_pixels_intact(arrival.frame)) {
    log_.note(
        text(slide.id(), ": frame ", arrival.frame.field().index(), " is damaged in the spool, and counts as missing"));
    return slide.inbox.discard(arrival.frame);
  }
  const FramePosition position = position_of(arrival.frame.field());
  const auto read = [&](const Rect& part) { return slide.inbox.spool().read(position.index, false, part); };
  try {
    if (!arrival.frame.prescan())
      slide.view.note_frame(arrival.frame.field(),
                            judge_frame(position.width, position.height, slide.inbox.begin().pixel_size_um(), read));
    if (wants_preview(arrival)) {
      if (!previewer || previewer->engine() != slide.engine) previewer.emplace(slide.engine, scratch_folder_);
      previewer->show(slide.inbox.spool(), arrival.frame, slide.view, slide.preview_memory, pulse_);
    }
  } catch (const std::exception& error) {
    log_.note(text(slide.id(), ": no preview of frame ", position.index, ": ", error.what()));
  }
  slide.last_arrival = arrival.time.value_or(slide.last_arrival);
  slide.inbox.release(arrival.frame);
}

}  // namespace scanstain
