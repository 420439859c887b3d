#pragma once

#include <thread>

#include "firmware-host/health/supervisor.h"
#include "firmware-host/service/data_folder.h"
#include "firmware-host/service/previewer.h"
#include "firmware-host/slots/model_slots.h"

namespace scanstain {

struct ServiceOptions {
  Path data_folder;
  std::string profile;  ///< Its text; empty for none.
  uint64_t kept_free_bytes = 1'000'000'000;
  Seconds silence_to_end{6 * 3600};  ///< A slide whose scanner is silent for this long is ended.
  Seconds retry_time{60};            ///< After a slide has failed.
  Seconds silence_to_warn{60};
  SlotOptions models;
  Path system_root = "/";  ///< Where proc/ and sys/ are.
};

struct LiveSlide;

/// Takes slides from scanners and finishes them, whatever happens in between. Storing a frame waits for nothing but
/// the disk: one thread makes previews, and others, at a lower priority, work through the spool, oldest slide first.
/// Any thread may call any member; those that turn a request down throw Refused.
class Service {
 public:
  using Slide = std::shared_ptr<LiveSlide>;

  /// Takes up the slides in the spool.
  Service(ServiceOptions options, Progress& log);
  /// Stops after the present round of work. Unfinished slides stay in the spool.
  ~Service();
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  /// Starts or resumes a slide. Null if that scan is already done.
  Slide begin(const wire::Begin& request, wire::Begun& begun);
  void store(const Slide& slide, const wire::Frame& frame);
  wire::Status end(const Slide& slide, const wire::End& request);
  wire::Status abort(const Slide& slide);
  static wire::Status status(const Slide& slide);
  static bool has_ended(const Slide& slide);

  std::shared_ptr<Subscription> subscribe(const wire::Subscribe& request);
  void end_subscriptions() { broadcast_.close(); }

  ModelSlots& slots() { return slots_; }
  const DataFolder& data() const { return data_; }
  /// Throws unless that much more may be written.
  void check_room(uint64_t bytes) const;

  ServiceState state() const;
  /// Null unless the slide is unfinished.
  std::shared_ptr<const LiveView> find_view(const std::string& id) const;
  /// Whether a thread has shown no progress for minutes.
  bool is_stuck() const;
  /// What keeps watched scans from being read, for the operator.
  void set_source_problems(std::vector<std::string> problems);

 private:
  struct Arrival {
    Slide slide;
    wire::SpooledFrame frame;
    std::optional<Clock::time_point> time;  // empty if it was found in the spool
  };

  void recover(const Path& folder);
  Slide open(Spool spool, std::shared_ptr<Engine> engine, std::vector<std::string> notices = {});
  uint64_t promised_bytes() const;
  std::vector<Slide> open_slides() const;
  std::string check_disk(const wire::Begin& request) const;
  void wake();

  void greet_arrivals();
  void greet(const Arrival& arrival, std::optional<Previewer>& previewer);
  bool wants_preview(const Arrival& arrival) const;
  void work();
  bool tend(const Slide& slide, ThreadPool& pool);
  void start_job(LiveSlide& slide);
  void close(const Slide& slide, const wire::Status& last);

  const ServiceOptions options_;
  Progress& log_;
  DataFolder data_;
  const Device device_;
  ModelSlots slots_;
  Broadcast broadcast_;
  const Clock::time_point started_ = Clock::now();
  Pulse greeter_pulse_, worker_pulse_;

  std::mutex beginning_;      // held while slides are opened or closed, so that an id has one owner
  mutable std::mutex mutex_;  // guards the rest
  std::condition_variable changed_;
  std::vector<Slide> slides_;  // oldest first
  std::deque<Arrival> arrivals_;
  std::optional<SlideState> last_finished_;
  uint64_t frames_stored_ = 0, slides_finished_ = 0, typical_slide_bytes_;
  std::vector<std::string> source_problems_;
  bool has_news_ = false, is_stopping_ = false;
  std::thread greeter_, worker_;
};

}  // namespace scanstain
