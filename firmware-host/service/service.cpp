#include "firmware-host/service/service.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <iomanip>

#include "firmware-host/service/scan_job.h"

namespace scanstain {

namespace fs = std::filesystem;

struct LiveSlide {
  LiveSlide(Spool spool, const DataFolder& data, Broadcast& broadcast)
      : inbox(std::move(spool)), view(inbox, data.results(id()), broadcast) {}
  const std::string& id() const { return inbox.begin().slide_id(); }

  Inbox inbox;
  LiveView view;
  Previewer::Memory preview_memory;  // the greeter's
  std::unique_ptr<ScanJob> job;      // the worker's; null after a failure
  Inbox::Clock::time_point failed_at;
};

namespace {

constexpr size_t kMostOpenSlides = 16;
constexpr Seconds kOldestPreview{0.7};
constexpr double kTypicalSlideMm2 = 15 * 15;
constexpr int kWorkerNiceness = 10;

std::string gigabytes(uint64_t bytes) {
  return text(std::fixed, std::setprecision(1), static_cast<double>(bytes) / 1e9, " GB");
}

}  // namespace

Service::Service(ServiceOptions options, Engine engine, Progress& log)
    : options_(std::move(options)),
      engine_(std::move(engine)),
      log_(log),
      data_(options_.data_folder),
      networks_(engine_.stain, engine_.nuclei, engine_.options, log) {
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
  const Slide slide = open(std::move(spool));
  std::vector<std::string> damaged;
  const std::vector<wire::SpooledFrame> frames = slide->inbox.recover(damaged);
  for (const wire::SpooledFrame& frame : frames) arrivals_.push_back({slide, frame, std::nullopt});
  for (const std::string& problem : damaged) log_.note(problem);
  log_.note(text(id, ": taken up from the spool with ", frames.size(), " frame(s)"));
}

Service::Slide Service::open(Spool spool) {
  auto slide = std::make_shared<LiveSlide>(std::move(spool), data_, broadcast_);
  create_folder(data_.results(slide->id()));
  slide->job = std::make_unique<ScanJob>(slide->inbox, slide->view, networks_, data_.results(slide->id()));
  const std::lock_guard lock(mutex_);
  return slides_.emplace_back(std::move(slide));
}

std::vector<Service::Slide> Service::open_slides() const {
  const std::lock_guard lock(mutex_);
  return slides_;
}

/// Returns a warning, or nothing.
std::string Service::check_disk(const wire::Begin& request) const {
  uint64_t promised = options_.kept_free_bytes;
  for (const Slide& slide : open_slides()) {
    const wire::Begin& other = slide->inbox.begin();
    const double received = slide->inbox.tally().pixels;
    promised += disk_need_bytes(std::max(received, planned_pixels(other)), other) -
                static_cast<uint64_t>(received) * bytes_per_pixel(other.bit_depth());
  }
  const uint64_t free = data_.free_bytes(), needed = disk_need_bytes(planned_pixels(request), request);
  if (free < promised + needed)
    throw Refused(wire::Refusal::DISK, "the disk is low: ", gigabytes(free), " are free, ", gigabytes(promised),
                  " are kept for the system and for unfinished slides, and this slide needs ",
                  request.plan().empty() ? "some too" : gigabytes(needed), "; move finished slides off the device");
  const uint64_t typical = disk_need_bytes(kTypicalSlideMm2 * 1e6 / std::pow(request.pixel_size_um(), 2), request);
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
    *begun.mutable_status() = finished_status(id, data_.results(id), *summary);
    return nullptr;
  } else {
    if (slides.size() >= kMostOpenSlides)
      throw Refused(wire::Refusal::BUSY, kMostOpenSlides, " slides are unfinished; end or abort one, or wait");
    const std::string warning = check_disk(request);
    wire::SpooledSlide record;
    *record.mutable_begin() = request;
    record.set_profile(options_.profile);
    try {
      slide = open(Spool(data_.spool(id), std::move(record)));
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
  if (const uint64_t free = data_.free_bytes(); free < options_.kept_free_bytes / 2 + frame.pixels().size())
    throw Refused(wire::Refusal::DISK, "the disk is full, with ", gigabytes(free),
                  " free; move finished slides off the device");
  std::optional<wire::SpooledFrame> stored = slide->inbox.store(frame);
  if (!stored) return;
  slide->view.announce();
  const std::lock_guard lock(mutex_);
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
    subscription->add(finished_status(id, data_.results(id), data_.summary(id)));
  return subscription;
}

void Service::wake() {
  const std::lock_guard lock(mutex_);
  has_news_ = true;
  changed_.notify_all();
}

void Service::greet_arrivals() {
  Previewer previewer(engine_, data_.spools());
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_stopping_ || !arrivals_.empty(); });
    if (is_stopping_) return;
    const Arrival arrival = std::move(arrivals_.front());
    arrivals_.pop_front();
    lock.unlock();
    greet(arrival, previewer);
    wake();
  }
}

/// A frame reaches the analysis only after its preview, so that no preview follows the results that replace it.
void Service::greet(const Arrival& arrival, Previewer& previewer) {
  LiveSlide& slide = *arrival.slide;
  if (slide.inbox.tally().is_aborted) return;
  if (!arrival.time && !slide.inbox.spool().are_pixels_intact(arrival.frame)) {
    log_.note(
        text(slide.id(), ": frame ", arrival.frame.field().index(), " is damaged in the spool, and counts as missing"));
    return slide.inbox.discard(arrival.frame);
  }
  if (arrival.time && Clock::now() - *arrival.time < kOldestPreview && !arrival.frame.prescan() &&
      !slide.inbox.begin().stitched() && slide.view.is_watched()) {
    try {
      previewer.show(slide.inbox.spool(), arrival.frame, slide.view, slide.preview_memory);
    } catch (const std::exception& error) {
      log_.note(text(slide.id(), ": no preview of frame ", arrival.frame.field().index(), ": ", error.what()));
    }
  }
  slide.inbox.release(arrival.frame);
}

void Service::work() {
  const auto thread_id = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, thread_id, getpriority(PRIO_PROCESS, thread_id) + kWorkerNiceness);  // the pool inherits it
  ThreadPool pool(engine_.options.threads);
  for (bool worked = true;;) {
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
      create_folder(data_.results(id));
      slide->job = std::make_unique<ScanJob>(slide->inbox, slide->view, networks_, data_.results(id));
      slide->view.set_failure("");
    }
    if (!tally.has_ended && Clock::now() - tally.last_heard > options_.silence_to_end) {
      log_.note(
          text(id, ": the scanner has been silent for ", options_.silence_to_end.count(), " s, so the slide ends"));
      tally.frames > 0 ? slide->inbox.end({}) : slide->inbox.abort();
    }
    Progress silent;
    const ScanJob::Outcome outcome =
        data_.has_results(id) ? ScanJob::Outcome::kFinished : slide->job->step(pool, silent);
    if (outcome != ScanJob::Outcome::kFinished) return outcome == ScanJob::Outcome::kWorked;
    const StoredSummary summary = data_.summary(id);
    if (summary.scan_key != slide->inbox.begin().scan_key())
      throw Error("other results have appeared in ", data_.results(id).string());
    close(slide, finished_status(id, data_.results(id), summary));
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
