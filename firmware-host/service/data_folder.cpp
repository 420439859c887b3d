#include "firmware-host/service/data_folder.h"

#include <sys/file.h>

#include <thread>

#include "common/error.h"

namespace scanstain {

namespace fs = std::filesystem;

DataFolder::DataFolder(const Path& path) : path_(fs::absolute(path).lexically_normal()) {
  for (const Path& folder : {path_, spools(), slides()}) create_folder(folder);
  lock_.emplace(spools() / ".lock", File::Mode::kUpdate);
  // A service that was just killed holds its lock until its last write returns.
  constexpr int kTries = 40;
  for (int tries = 0; flock(lock_->descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++tries) {
    if (tries == kTries)
      throw Error("another scanstain serve is using ", path_.string(), "; stop it or choose another --data");
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

std::optional<fs::file_time_type> DataFolder::finish_time(const std::string& id) const {
  std::error_code absent;
  const fs::file_time_type time = fs::last_write_time(results(id) / "summary.json", absent);
  return absent ? std::nullopt : std::optional(time);
}

std::vector<std::string> DataFolder::finished_slides() const {
  std::vector<std::pair<fs::file_time_type, std::string>> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(slides()))
    if (const auto time = finish_time(entry.path().filename())) found.emplace_back(*time, entry.path().filename());
  std::sort(found.rbegin(), found.rend());
  std::vector<std::string> ids;
  ids.reserve(found.size());
  for (auto& [time, id] : found) ids.push_back(std::move(id));
  return ids;
}

bool DataFolder::is_taken(const std::string& id) const {
  const auto has_contents = [](const Path& place) {
    return fs::exists(fs::symlink_status(place)) &&
           !(fs::is_directory(fs::symlink_status(place)) && fs::is_empty(place));
  };
  return has_contents(spool(id)) || has_contents(results(id));
}

}  // namespace scanstain
