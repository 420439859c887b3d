#pragma once

#include <thread>

#include "firmware-host/service/disk_budget.h"
#include "firmware-host/service/greeter.h"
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
  const DiskBudget& disk() const { return disk_; }

  ServiceState state() const;
  /// Null unless the slide is unfinished.
  std::shared_ptr<const LiveView> find_view(const std::string& id) const;
  /// Whether a thread has shown no progress for minutes.
  bool is_stuck() const;
  /// What keeps watched scans from being read, for the operator.
  void set_source_problems(std::vector<std::string> problems);

 private:
  void recover(const Path& folder);
  Slide open(Spool spool, std::shared_ptr<Engine> engine, std::vector<std::string> notices = {});
  std::vector<Slide> open_slides() const;
  void wake();

  void work();
  bool tend(const Slide& slide, ThreadPool& pool);
  void start_job(LiveSlide& slide);
  void close(const Slide& slide, const wire::Status& last);

  const ServiceOptions options_;
  Progress& log_;
  DataFolder data_;
  const Device device_;
  ModelSlots slots_;
  DiskBudget disk_;
  Broadcast broadcast_;
  const Clock::time_point started_ = Clock::now();
  Pulse worker_pulse_;

  std::mutex beginning_;      // held while slides are opened or closed, so that an id has one owner
  mutable std::mutex mutex_;  // guards the rest
  std::condition_variable changed_;
  std::vector<Slide> slides_;  // oldest first
  std::optional<SlideState> last_finished_;
  uint64_t frames_stored_ = 0, slides_finished_ = 0;
  std::vector<std::string> source_problems_;
  bool has_news_ = false, is_stopping_ = false;
  Greeter greeter_;
  std::thread worker_;
};

}  // namespace scanstain
