#pragma once

#include <thread>

#include "firmware-host/service/data_folder.h"
#include "firmware-host/service/previewer.h"

namespace scanstain {

struct ServiceOptions {
  Path data_folder;
  std::string profile;  ///< Its text; empty for none.
  uint64_t kept_free_bytes = 1'000'000'000;
  Seconds silence_to_end{6 * 3600};  ///< A slide whose scanner is silent for this long is ended.
  Seconds retry_time{60};            ///< After a slide has failed.
};

struct LiveSlide;

/// Takes slides from scanners and finishes them, whatever happens in between. Storing a frame waits for nothing but
/// the disk: one thread makes previews, and others, at a lower priority, work through the spool, oldest slide first.
/// Any thread may call any member; those that turn a request down throw Refused.
class Service {
 public:
  using Slide = std::shared_ptr<LiveSlide>;

  /// Takes up the slides in the spool.
  Service(ServiceOptions options, Engine engine, Progress& log);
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

 private:
  using Clock = Inbox::Clock;
  struct Arrival {
    Slide slide;
    wire::SpooledFrame frame;
    std::optional<Clock::time_point> time;  // empty if it was found in the spool
  };

  void recover(const Path& folder);
  Slide open(Spool spool);
  std::vector<Slide> open_slides() const;
  std::string check_disk(const wire::Begin& request) const;
  void wake();

  void greet_arrivals();
  void greet(const Arrival& arrival, Previewer& previewer);
  void work();
  bool tend(const Slide& slide, ThreadPool& pool);
  void close(const Slide& slide, const wire::Status& last);

  const ServiceOptions options_;
  const Engine engine_;
  Progress& log_;
  DataFolder data_;
  Networks networks_;
  Broadcast broadcast_;

  std::mutex beginning_;      // held while slides are opened or closed, so that an id has one owner
  mutable std::mutex mutex_;  // guards the rest
  std::condition_variable changed_;
  std::vector<Slide> slides_;  // oldest first
  std::deque<Arrival> arrivals_;
  bool has_news_ = false, is_stopping_ = false;
  std::thread greeter_, worker_;
};

}  // namespace scanstain
