#include "firmware-host/service/service.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "firmware-host/service/scan_job.h"
#include "io/html_page.h"

namespace scanstain {

namespace fs = std::filesystem;

struct LiveSlide {
  LiveSlide(Spool spool, std::shared_ptr<Engine> models, const DataFolder& data, Broadcast& broadcast)
      : engine(std::move(models)),
        inbox(std::move(spool)),
        view(inbox, engine->networks, data.results(id()), broadcast) {}
  const std::string& id() const { return inbox.begin().slide_id(); }

  const std::shared_ptr<Engine> engine;
  std::vector<std::string> notices;  // for the results
  Inbox inbox;
  LiveView view;
  Previewer::Memory preview_memory;               // the greeter's
  Clock::time_point last_arrival = Clock::now();  // likewise
  std::unique_ptr<ScanJob> job;                   // the worker's; null after a failure
  Clock::time_point failed_at;
};

namespace {

constexpr size_t kMostOpenSlides = 16;
constexpr Seconds kOldestPreview{0.7}, kShortestScannerInterval{0.1}, kLongestStall{300};
constexpr int kWorkerNiceness = 10;

/// For 15 x 15 mm from that scanner.
uint64_t typical_need_bytes(const wire::Begin& begin) {
  return disk_need_bytes(std::pow(15'000 / begin.pixel_size_um(), 2), begin);
}

wire::Begin common_scanner() {
  wire::Begin begin;
  begin.set_pixel_size_um(0.325);
  begin.set_bit_depth(16);
  return begin;
}

}  // namespace

Service::Service(ServiceOptions options, Progress& log)
    : options_(std::move(options)),
      log_(log),
      data_(options_.data_folder),
      device_(options_.system_root),
      slots_(data_.models(), options_.models, device_, log),
      typical_slide_bytes_(typical_need_bytes(common_scanner())) {
  std::multimap<fs::file_time_type, Path> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(data_.spools()))
    if (entry.is_directory()) folders.emplace(entry.last_write_time(), entry.path());
  for (const auto& [time, folder] : folders) {
    try {
      recover(folder);
    } catch (const std::exception& error) {
      log_.note(text("Cannot take up ", folder.string(), ", which is left as it is: ", error.what()));
    }
  }
  slots_.tidy();
  try {
    if (const std::vector<std::string> ids = data_.finished_slides(); !ids.empty())
      last_finished_ = finished_state(valid_utf8(ids.front()), data_.results(ids.front()), data_.summary(ids.front()));
  } catch (const std::exception& error) {
    log_.note(error.what());
  }
  greeter_ = std::thread([this] { greet_arrivals(); });
  worker_ = std::thread([this] { work(); });
}

Service::~Service() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  greeter_.join();
  worker_.join();
}

void Service::recover(const Path& folder) {
  const std::string id = folder.filename();
  if (!Spool::holds_slide(folder)) return Spool::remove(folder);
  Spool spool(folder);
  if (spool.slide().begin().slide_id() != id) throw Error("it holds another slide id");
  if (data_.has_results(id)) {
    if (data_.summary(id).scan_key != spool.slide().begin().scan_key())
      throw Error("another scan has results under its id");
    return spool.remove();
  }
  std::shared_ptr<Engine> engine = slots_.active();
  std::vector<std::string> notices;
  try {
    if (const ModelPair own{spool.slide().stain_sha256(), spool.slide().nuclei_sha256()}; !own.empty())
      engine = slots_.engine_for(own);
  } catch (const Error& error) {
    notices.push_back(
        valid_utf8(text("The whole slide was stained with other models than it began with: ", error.what())));
  }
  const Slide slide = open(std::move(spool), std::move(engine), std::move(notices));
  std::vector<std::string> damaged;
  const std::vector<wire::SpooledFrame> frames = slide->inbox.recover(damaged);
  for (const wire::SpooledFrame& frame : frames) arrivals_.push_back({slide, frame, std::nullopt});
  for (const std::string& problem : damaged) log_.note(problem);
  log_.note(text(id, ": taken up from the spool with ", frames.size(), " frame(s)"));
}

void Service::start_job(LiveSlide& slide) {
  create_folder(data_.results(slide.id()));
  slide.job = std::make_unique<ScanJob>(slide.inbox, slide.view, slide.engine->networks, data_.results(slide.id()),
                                        slide.notices);
}

Service::Slide Service::open(Spool spool, std::shared_ptr<Engine> engine, std::vector<std::string> notices) {
  auto slide = std::make_shared<LiveSlide>(std::move(spool), std::move(engine), data_, broadcast_);
  slide->notices = std::move(notices);
  start_job(*slide);
  for (const std::string& notice : slide->notices) slide->view.add_notice(notice);
  const std::lock_guard lock(mutex_);
  typical_slide_bytes_ = typical_need_bytes(slide->inbox.begin());
  return slides_.emplace_back(std::move(slide));
}

std::vector<Service::Slide> Service::open_slides() const {
  const std::lock_guard lock(mutex_);
  return slides_;
}

uint64_t Service::promised_bytes() const {
  uint64_t promised = options_.kept_free_bytes;
  for (const Slide& slide : open_slides()) {
    const wire::Begin& other = slide->inbox.begin();
    const double received = slide->inbox.tally().pixels;
    promised += disk_need_bytes(std::max(received, planned_pixels(other)), other) -
                static_cast<uint64_t>(received) * bytes_per_pixel(other.bit_depth());
  }
  return promised;
}

void Service::check_room(uint64_t bytes) const {
  if (const uint64_t free = data_.free_bytes(); free < options_.kept_free_bytes / 2 + bytes)
    throw Refused(wire::Refusal::DISK, "the disk is full, with ", gigabytes(free),
                  " free; move finished slides off the device");
}

/// Returns a warning, or nothing.
std::string Service::check_disk(const wire::Begin& request) const {
  const uint64_t promised = promised_bytes(), free = data_.free_bytes(),
                 needed = disk_need_bytes(planned_pixels(request), request);
  if (free < promised + needed)
    throw Refused(wire::Refusal::DISK, "the disk is low: ", gigabytes(free), " are free, ", gigabytes(promised),
                  " are kept for the system and for unfinished slides, and this slide needs ",
                  request.plan().empty() ? "some too" : gigabytes(needed), "; move finished slides off the device");
  const uint64_t typical = typical_need_bytes(request);
  if (!request.plan().empty() || free >= promised + typical) return {};
  return text("The disk is low: ", gigabytes(free - promised), " are left, and a scan of 15 x 15 mm needs ",
              gigabytes(typical), '.');
}

Service::Slide Service::begin(const wire::Begin& request, wire::Begun& begun) {
  check_begin(request);
  const std::string& id = request.slide_id();
  const auto in_use = [&] {
    return Refused(wire::Refusal::ID_IN_USE, "the slide id '", id, "' belongs to another scan; choose another");
  };
  const std::lock_guard beginning(beginning_);
  const std::vector<Slide> slides = open_slides();
  const auto found = std::find_if(slides.begin(), slides.end(), [&](const Slide& slide) { return slide->id() == id; });
  Slide slide = found != slides.end() ? *found : nullptr;
  if (slide) {
    if (slide->inbox.begin().scan_key() != request.scan_key()) throw in_use();
    if (slide->inbox.begin().SerializeAsString() != request.SerializeAsString())
      throw Refused(wire::Refusal::INVALID, "to resume '", id, "', Begin must be the same as when it started");
  } else if (data_.is_taken(id)) {
    std::optional<StoredSummary> summary;
    try {
      summary = data_.summary(id);
    } catch (const Error&) {
      throw in_use();
    }
    if (summary->scan_key != request.scan_key()) throw in_use();
    *begun.mutable_status() = finished_state(id, data_.results(id), *summary).status;
    return nullptr;
  } else {
    if (slides.size() >= kMostOpenSlides)
      throw Refused(wire::Refusal::BUSY, kMostOpenSlides, " slides are unfinished; end or abort one, or wait");
    const std::string warning = check_disk(request);
    wire::SpooledSlide record;
    *record.mutable_begin() = request;
    record.set_profile(options_.profile);
    std::shared_ptr<Engine> engine = slots_.active();
    record.set_stain_sha256(engine->stain.sha256);
    record.set_nuclei_sha256(engine->nuclei.sha256);
    try {
      slide = open(Spool(data_.spool(id), std::move(record)), std::move(engine));
    } catch (const std::exception&) {
      Spool::remove(data_.spool(id));
      throw;
    }
    log_.note(text(id, ": begun. ", warning));
    warning.empty() ? slide->view.announce() : slide->view.add_notice(warning);
  }
  *begun.mutable_status() = slide->view.status();
  slide->inbox.list_stored(begun);
  return slide;
}

void Service::store(const Slide& slide, const wire::Frame& frame) {
  check_room(frame.pixels().size());
  std::optional<wire::SpooledFrame> stored = slide->inbox.store(frame);
  if (!stored) return;
  slide->view.announce();
  const std::lock_guard lock(mutex_);
  frames_stored_ += frame.prescan() ? 0 : 1;
  arrivals_.push_back({slide, std::move(*stored), Clock::now()});
  changed_.notify_all();
}

wire::Status Service::end(const Slide& slide, const wire::End& request) {
  slide->inbox.end(request);
  slide->view.announce();
  wake();
  return slide->view.status();
}

wire::Status Service::abort(const Slide& slide) {
  slide->inbox.abort();
  wake();
  std::unique_lock lock(mutex_);
  const auto is_closed = [&] { return std::find(slides_.begin(), slides_.end(), slide) == slides_.end(); };
  if (!changed_.wait_for(lock, Seconds(30), is_closed))
    throw Refused(wire::Refusal::BUSY, "the slide has not been discarded yet");
  lock.unlock();
  return slide->view.status();
}

wire::Status Service::status(const Slide& slide) { return slide->view.status(); }

bool Service::has_ended(const Slide& slide) { return slide->inbox.tally().has_ended; }

std::shared_ptr<Subscription> Service::subscribe(const wire::Subscribe& request) {
  const std::string& id = request.slide_id();
  if (!id.empty()) check_slide_id(id);
  const std::lock_guard beginning(beginning_);
  std::shared_ptr<Subscription> subscription = broadcast_.subscribe(request);
  bool is_open = false;
  for (const Slide& slide : open_slides()) {
    if (subscription->wants_status(slide->id())) slide->view.greet(*subscription);
    is_open |= slide->id() == id;
  }
  if (!id.empty() && !is_open && data_.has_results(id))
    subscription->add(finished_state(id, data_.results(id), data_.summary(id)).status);
  return subscription;
}

ServiceState Service::state() const {
  ServiceState state{.uptime_s = seconds_since(started_),
                     .models = slots_.describe(),
                     .model_problem = slots_.problem(),
                     .free_bytes = data_.free_bytes(),
                     .promised_bytes = promised_bytes(),
                     .temperature_c = device_.temperature_c(),
                     .power_w = device_.power_w(),
                     .available_memory_bytes = device_.available_memory_bytes(),
                     .longest_silence_s = options_.silence_to_warn.count(),
                     .is_stuck = is_stuck()};
  for (const Slide& slide : open_slides())
    if (SlideState open = slide->view.state(); !is_over(open.status)) state.slides.push_back(std::move(open));
  std::unique_lock lock(mutex_);
  state.last_finished = last_finished_;
  state.frames_stored = frames_stored_;
  state.slides_finished = slides_finished_;
  state.source_problems = source_problems_;
  state.typical_slide_bytes = typical_slide_bytes_;
  lock.unlock();
  if (state.last_finished && !data_.finish_time(state.last_finished->status.slide_id())) state.last_finished.reset();
  return state;
}

std::shared_ptr<const LiveView> Service::find_view(const std::string& id) const {
  for (const Slide& slide : open_slides())
    if (slide->id() == id && !is_over(slide->view.status())) return {slide, &slide->view};
  return nullptr;
}

bool Service::is_stuck() const {
  return std::max(greeter_pulse_.silent_s(), worker_pulse_.silent_s()) > kLongestStall.count();
}

void Service::set_source_problems(std::vector<std::string> problems) {
  const std::lock_guard lock(mutex_);
  source_problems_ = std::move(problems);
}

void Service::wake() {
  const std::lock_guard lock(mutex_);
  has_news_ = true;
  changed_.notify_all();
}

void Service::greet_arrivals() {
  std::optional<Previewer> previewer;
  while (true) {
    greeter_pulse_.beat();
    if (previewer && previewer->engine().use_count() == 1) previewer.reset();  // neither a slot nor a slide has it
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, Seconds(1), [&] { return is_stopping_ || !arrivals_.empty(); })) continue;
    if (is_stopping_) return;
    const Arrival arrival = std::move(arrivals_.front());
    arrivals_.pop_front();
    lock.unlock();
    greet(arrival, previewer);
    wake();
  }
}

/// Previews for the console must not slow staining, so they are made only while frames come at a scanner's pace.
bool Service::wants_preview(const Arrival& arrival) const {
  const LiveSlide& slide = *arrival.slide;
  if (!arrival.time || Clock::now() - *arrival.time > kOldestPreview || arrival.frame.prescan() ||
      slide.inbox.begin().stitched())
    return false;
  return slide.view.is_watched() || (*arrival.time - slide.last_arrival > kShortestScannerInterval &&
                                     slide.view.would_show_preview() && !slide.inbox.tally().has_ended);
}

/// A frame reaches the analysis only after its preview, so that no preview follows the results that replace it.
void Service::greet(const Arrival& arrival, std::optional<Previewer>& previewer) {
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
      if (!previewer || previewer->engine() != slide.engine) previewer.emplace(slide.engine, data_.spools());
      previewer->show(slide.inbox.spool(), arrival.frame, slide.view, slide.preview_memory, greeter_pulse_);
    }
  } catch (const std::exception& error) {
    log_.note(text(slide.id(), ": no preview of frame ", position.index, ": ", error.what()));
  }
  slide.last_arrival = arrival.time.value_or(slide.last_arrival);
  slide.inbox.release(arrival.frame);
}

void Service::work() {
  const auto thread_id = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, thread_id, getpriority(PRIO_PROCESS, thread_id) + kWorkerNiceness);  // the pool inherits it
  ThreadPool pool(options_.models.engine.threads);
  for (bool worked = true;;) {
    worker_pulse_.beat();
    std::unique_lock lock(mutex_);
    if (!worked) changed_.wait_for(lock, Seconds(1), [&] { return is_stopping_ || has_news_; });
    if (is_stopping_) return;
    has_news_ = false;
    lock.unlock();
    std::vector<Slide> slides = open_slides();
    std::stable_partition(slides.begin(), slides.end(),
                          [](const Slide& slide) { return slide->inbox.tally().is_aborted; });
    worked = std::any_of(slides.begin(), slides.end(), [&](const Slide& slide) { return tend(slide, pool); });
  }
}

/// Returns whether there was work.
bool Service::tend(const Slide& slide, ThreadPool& pool) {
  const std::string& id = slide->id();
  const Inbox::Tally tally = slide->inbox.tally();
  try {
    if (tally.is_aborted && !data_.has_results(id)) {
      slide->job.reset();
      fs::remove_all(data_.results(id));
      wire::Status last;
      last.set_slide_id(id);
      last.set_state(wire::Status::ABORTED);
      close(slide, last);
      log_.note(id + ": aborted");
      return true;
    }
    if (!slide->job) {
      if (Clock::now() - slide->failed_at < options_.retry_time) return false;
      start_job(*slide);
      slide->view.set_failure("");
    }
    if (!tally.has_ended && Clock::now() - tally.last_heard > options_.silence_to_end) {
      log_.note(
          text(id, ": the scanner has been silent for ", options_.silence_to_end.count(), " s, so the slide ends"));
      tally.frames > 0 ? slide->inbox.end({}) : slide->inbox.abort();
    }
    const ScanJob::Outcome outcome =
        data_.has_results(id) ? ScanJob::Outcome::kFinished : slide->job->step(pool, worker_pulse_);
    if (outcome == ScanJob::Outcome::kWaiting) slide->view.note_caught_up();
    if (outcome != ScanJob::Outcome::kFinished) return outcome == ScanJob::Outcome::kWorked;
    const StoredSummary summary = data_.summary(id);
    if (summary.scan_key != slide->inbox.begin().scan_key())
      throw Error("other results have appeared in ", data_.results(id).string());
    const SlideState finished = finished_state(id, data_.results(id), summary);
    {
      const std::lock_guard lock(mutex_);
      last_finished_ = finished;
      ++slides_finished_;
    }
    close(slide, finished.status);
    for (const std::string& notice : summary.notices) log_.note(text(id, ": ", notice));
    log_.note(text(id, ": done, ", counts_sentence(summary.counts)));
    return true;
  } catch (const std::exception& error) {
    slide->job.reset();
    slide->failed_at = Clock::now();
    if (const wire::Status before = slide->view.status(); before.state() != wire::Status::FAILED)
      log_.note(text(id, ": failed, and will be tried again: ", error.what()));
    slide->view.set_failure(error.what());
    return false;
  }
}

void Service::close(const Slide& slide, const wire::Status& last) {
  // Finished results are announced first, since deleting a large spool takes a while. An aborted id must be free first.
  if (last.state() == wire::Status::DONE) slide->view.conclude(last);
  slide->job.reset();
  slide->inbox.spool().remove();
  {
    const std::scoped_lock locks(beginning_, mutex_);
    if (last.state() != wire::Status::DONE) slide->view.conclude(last);
    std::erase(slides_, slide);
  }
  changed_.notify_all();
  malloc_trim(0);
}

}  // namespace scanstain
