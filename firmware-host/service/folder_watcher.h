#pragma once

#include "firmware-host/service/service.h"
#include "io/sources/scan_source.h"

namespace scanstain {

/// Feeds the service from folders in which Squid scans, NDTiff data sets or finished slides appear. It polls, since
/// network shares raise no events, and it never writes to them.
class FolderWatcher {
 public:
  FolderWatcher(std::vector<Path> folders, SourceChoices choices, Service& service, Progress& log);
  ~FolderWatcher();
  FolderWatcher(const FolderWatcher&) = delete;
  FolderWatcher& operator=(const FolderWatcher&) = delete;

 private:
  struct Scan {
    int place = 0;  // among a file's scenes
    std::unique_ptr<ScanSource> source;
    Service::Slide slide;
    std::set<uint32_t> stored, refused;
    bool has_begun = false;
    int name_number = 1;
    std::optional<size_t> frames_when_ended;          // if its slide had ended before this source was opened
    std::string opened_signature, settled_signature;  // the latter when it was last dealt with in full
    Stillness stillness;
    std::string last_problem;
    Clock::time_point next_try, troubled_since, last_troubled;
    bool is_given_up = false;  // until it changes
  };

  void watch();
  void list_folders();
  std::vector<std::string> standing_problems() const;
  bool tend(const Path& path, Scan& scan);
  static bool settle(Scan& scan);
  bool may_open(const Path& path, Scan& scan);
  void begin(const Path& path, Scan& scan);
  bool feed(const Path& path, Scan& scan);
  void report(const Path& path, Scan& scan, const std::string& problem);

  const std::vector<Path> folders_;
  const SourceChoices choices_;
  Service& service_;
  Progress& log_;
  std::map<std::pair<Path, int>, Scan> scans_;  // by path and place
  std::set<Path> unreadable_folders_;
  std::vector<Service::Slide> unfinished_;
  std::mutex mutex_;
  std::condition_variable stop_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace scanstain
