#include "firmware-host/service/service.h"

#include "common/json.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

namespace scanstain {

namespace fs = std::filesystem;

namespace {

constexpr size_t kMostOpenSlides = 16;
constexpr Seconds kLongestStall{300};
constexpr int kWorkerNiceness = 10;

}  // namespace

Service::Service(ServiceOptions options, Progress& log)
    : options_(std::move(options)),
      log_(log),
      data_(options_.data_folder),
      device_(options_.system_root),
      slots_(data_.models(), options_.models, device_, log),
      disk_(data_, options_.kept_free_bytes),
      greeter_(data_.spools(), log, [this] { wake(); }) {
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
  worker_ = std::thread([this] { work(); });
}

Service::~Service() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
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
  for (const wire::SpooledFrame& frame : frames) greeter_.add({slide, frame, std::nullopt});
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
  return slides_.emplace_back(std::move(slide));
}

std::vector<Service::Slide> Service::open_slides() const {
  const std::lock_guard lock(mutex_);
  return slides_;
}

Service::Slide Service::begin(const wire::Begin& request, wire::Begun& begun) {
  check_begin(request);
  const std::string& id = request.slide_id();
  const auto in_use = [&] {
    return Refused(wire::Refusal::ID_IN_USE, "the slide id '", id, "' belongs to another scan; choose another");
  };
  const std::lock_guard beginning(beginning_);
  const std::vector<Slide> slides = open_slides();
  const auto found = std::ranges::find_if(slides, [&](const Slide& slide) { return slide->id() == id; });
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
    const std::string warning = disk_.check_slide(request, slides);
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
  disk_.check_room(frame.pixels().size());
  std::optional<wire::SpooledFrame> stored = slide->inbox.store(frame);
  if (!stored) return;
  slide->view.announce();
  greeter_.add({slide, std::move(*stored), Clock::now()});
  const std::lock_guard lock(mutex_);
  frames_stored_ += frame.prescan() ? 0 : 1;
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
  const auto is_closed = [&] { return !std::ranges::contains(slides_, slide); };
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
                     .disk = disk_.state(open_slides()),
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
  return std::max(greeter_.pulse().silent_s(), worker_pulse_.silent_s()) > kLongestStall.count();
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
    worked = std::ranges::any_of(slides, [&](const Slide& slide) { return tend(slide, pool); });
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
