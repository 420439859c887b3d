#include "firmware-host/service/folder_watcher.h"

namespace scanstain {
namespace {

namespace fs = std::filesystem;

constexpr Seconds kPollTime{0.15}, kListingTime{1};
/// A problem is shown once it has lasted this long, since half-written files are usual, and until it is as long gone.
constexpr Seconds kPassingTrouble{5};
constexpr std::chrono::seconds kRetryTime{3};
constexpr int kFramesInTurn = 4;
// So that a full folder does not crowd out a scanner that is running.
constexpr size_t kMostUnfinishedForFiles = 2, kMostUnfinished = 8;

wire::End end_of(const ScanSource& source) {
  wire::End end;
  if (source.description->plan().empty()) end.set_frame_count(std::min<size_t>(source.frames.size(), kMostFrames));
  return end;
}

}  // namespace

FolderWatcher::FolderWatcher(std::vector<Path> folders, SourceChoices choices, Service& service, Progress& log)
    : folders_(std::move(folders)), choices_(std::move(choices)), service_(service), log_(log), thread_([this] {
        watch();
      }) {}

FolderWatcher::~FolderWatcher() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  stop_.notify_one();
  thread_.join();
}

void FolderWatcher::watch() {
  for (Clock::time_point listed_at;;) {
    const bool is_listing = Clock::now() - listed_at > kListingTime;
    if (is_listing) {
      list_folders();
      service_.set_source_problems(standing_problems());
      listed_at = Clock::now();
    }
    std::erase_if(unfinished_, [](const Service::Slide& slide) {
      const wire::Status status = Service::status(slide);
      return is_over(status) || status.state() == wire::Status::FAILED;
    });
    bool has_more = false;
    for (auto& [key, scan] : scans_) {
      const Path& path = key.first;
      if ((!scan.source && !is_listing) || Clock::now() < scan.next_try) continue;
      try {
        has_more |= tend(path, scan);
      } catch (const std::exception& error) {
        report(path, scan, error.what());
        scan.is_given_up = scan.source && scan.source->is_hopeless;
        if (scan.is_given_up) scan.settled_signature = scan.opened_signature;
        scan.source.reset();
        scan.next_try = Clock::now() + kRetryTime;
      }
    }
    std::unique_lock lock(mutex_);
    if (stop_.wait_for(lock, has_more ? Seconds(0) : kPollTime, [&] { return is_stopping_; })) return;
  }
}

void FolderWatcher::list_folders() {
  std::set<Path> present;
  for (const Path& folder : folders_) {
    try {
      if (is_scan_folder(folder)) {
        present.insert(folder);
      } else {
        for (const fs::directory_entry& entry : fs::directory_iterator(folder))
          if (!entry.path().filename().string().starts_with('.')) present.insert(entry.path());
      }
      unreadable_folders_.erase(folder);
    } catch (const fs::filesystem_error& error) {
      if (unreadable_folders_.insert(folder).second)
        log_.note(text("Cannot list ", folder.string(), ": ", error.code().message()));
    }
  }
  // A share that comes back, or a scan that is put back, resumes by its key.
  std::erase_if(scans_, [&](const auto& entry) { return !present.contains(entry.first.first); });
  for (const Path& path : present) scans_.try_emplace({path, 0});
}

std::vector<std::string> FolderWatcher::standing_problems() const {
  constexpr size_t kMostShown = 10;
  std::vector<std::string> problems;
  problems.reserve(kMostShown);
  for (const Path& folder : unreadable_folders_)
    problems.push_back(text("The folder ", folder.string(), " cannot be listed."));
  for (const auto& [key, scan] : scans_) {
    const bool lasts = scan.last_troubled - scan.troubled_since > kPassingTrouble &&
                       Clock::now() - scan.last_troubled < kPassingTrouble;
    if ((lasts || scan.is_given_up) && problems.size() < kMostShown)
      problems.push_back(text(key.first.string(), " is not being stained: ", scan.last_problem, '.'));
  }
  return problems;
}

void FolderWatcher::report(const Path& path, Scan& scan, const std::string& problem) {
  const Clock::time_point now = Clock::now();
  if (now - std::exchange(scan.last_troubled, now) > kPassingTrouble || problem != scan.last_problem)
    scan.troubled_since = now;
  if (std::exchange(scan.last_problem, problem) != problem)
    log_.note(text("Waiting on ", path.string(), ": ", problem));
}

bool FolderWatcher::may_open(const Path& path, Scan& scan) {
  const std::string signature = source_signature(path);
  if (signature == scan.settled_signature) return false;
  if (fs::is_directory(path)) return scan.slide || unfinished_.size() < kMostUnfinished;
  return scan.stillness.observe(signature, choices_.quiet_time) &&
         (scan.slide || unfinished_.size() < kMostUnfinishedForFiles);
}

/// Returns whether more can be done at once.
bool FolderWatcher::tend(const Path& path, Scan& scan) {
  if (!scan.source) {
    if (!may_open(path, scan) || !(scan.source = open_scan_source(path, choices_, scan.place))) return false;
    scan.opened_signature = source_signature(path);
    scan.has_begun = scan.is_given_up = false;
    scan.name_number = 1;
    for (int place = 1; scan.place == 0 && place < scan.source->scene_count; ++place)
      scans_[{path, place}].place = place;
    if (scan.place >= scan.source->scene_count) return settle(scan);
  }
  ScanSource& source = *scan.source;
  source.poll();
  if (!source.description) return false;
  if (!scan.has_begun) begin(path, scan);
  // Frames that turn up after a slide has ended make a new slide, with all of the frames.
  while (scan.frames_when_ended && source.frames.size() > *scan.frames_when_ended) {
    ++scan.name_number;
    begin(path, scan);
  }
  if (!scan.frames_when_ended && feed(path, scan)) return true;
  if (!source.is_finished) return false;
  if (!scan.frames_when_ended) {
    scan.is_given_up = source.description->stitched() && !scan.refused.empty();
    if (scan.is_given_up || (source.description->stitched() && source_signature(path) != scan.opened_signature))
      service_.abort(scan.slide);  // the file is damaged or still being written; it is read again when it changes
    else
      service_.end(scan.slide, end_of(source));
  }
  return settle(scan);
}

/// Leaves a scan alone until it changes. Returns false, as there is no more to do.
bool FolderWatcher::settle(Scan& scan) {
  scan.settled_signature = scan.opened_signature;
  scan.source.reset();
  scan.slide.reset();
  return false;
}

void FolderWatcher::begin(const Path& path, Scan& scan) {
  wire::Begin request = *scan.source->description;
  const std::string name = slide_id_for(path, scan.source->name_suffix);
  wire::Begun begun;
  Service::Slide slide;
  for (;; ++scan.name_number) {
    request.set_slide_id(scan.name_number == 1 ? name : text(name, '-', scan.name_number));
    try {
      slide = service_.begin(request, begun);
      break;
    } catch (const Refused& refused) {
      if (refused.reason != wire::Refusal::ID_IN_USE) throw;
    }
  }
  if (slide && !std::ranges::contains(unfinished_, slide)) unfinished_.push_back(slide);
  scan.slide = slide;
  scan.has_begun = true;
  scan.stored = {begun.stored_frames().begin(), begun.stored_frames().end()};
  scan.refused.clear();
  scan.frames_when_ended.reset();
  if (!slide || Service::has_ended(slide)) scan.frames_when_ended = begun.status().frames_received();
}

/// Returns whether frames are left.
bool FolderWatcher::feed(const Path& path, Scan& scan) {
  if (Service::has_ended(scan.slide)) {
    scan.has_begun = false;
    return true;
  }
  int fed = 0;
  for (const wire::Field& field : scan.source->frames) {
    if (scan.stored.contains(field.index()) || scan.refused.contains(field.index())) continue;
    if (fed++ == kFramesInTurn) return true;
    const FramePosition position = position_of(field);
    wire::Frame frame;
    *frame.mutable_field() = field;
    try {
      frame.set_pixels(pixel_bytes(scan.source->read(position.index, {0, 0, position.width, position.height}),
                                   scan.source->description->bit_depth()));
    } catch (const Error& error) {
      report(path, scan, error.what());
      if (scan.source->is_finished) scan.refused.insert(field.index());
      if (scan.source->description->stitched()) return false;
      --fed;
      continue;
    }
    try {
      service_.store(scan.slide, frame);
      scan.stored.insert(field.index());
    } catch (const Refused& refused) {
      if (refused.may_pass_later()) throw;
      report(path, scan, refused.what());
      scan.refused.insert(field.index());
    }
  }
  return false;
}

}  // namespace scanstain
