#include "io/output_files.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "common/error.h"

namespace scanstain {

namespace fs = std::filesystem;

OutputFiles::OutputFiles(Path folder, std::vector<Path> inputs)
    : folder_(folder.empty() ? "." : std::move(folder)), inputs_(std::move(inputs)) {
  create_folder(folder_);
}

OutputFiles::~OutputFiles() {
  for (const Entry& entry : entries_) unlink(entry.partial.c_str());
}

bool OutputFiles::is_input(const Path& path) const {
  std::error_code absent;
  return std::any_of(inputs_.begin(), inputs_.end(),
                     [&](const Path& input) { return fs::equivalent(input, path, absent); });
}

File& OutputFiles::create(const std::string& name) {
  const Path final = folder_ / name;
  std::error_code absent;
  if (name.empty() || (fs::exists(final, absent) && !fs::is_regular_file(final, absent)))
    throw Error(final.string(), " is a folder or a device; name a file to write");
  if (is_input(final)) throw Error("the output would replace the input ", final.string(), "; choose another with -o");
  File& file = entries_.emplace_back(folder_ / ("." + name + ".partial"), final).file;
  if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    entries_.pop_back();
    throw Error("another run is writing ", final.string(), "; wait for it or choose another output with -o");
  }
  file.clear();
  return file;
}

void OutputFiles::commit() {
  for (Entry& entry : entries_) entry.file.sync();
  // An older set stops looking complete before any of it is replaced.
  if (entries_.size() > 1) fs::remove(entries_.back().final);
  for (const Path& path : outdated_)
    if (!is_input(path)) unlink(path.c_str());
  for (; !entries_.empty(); entries_.pop_front()) fs::rename(entries_.front().partial, entries_.front().final);
  sync_folder(folder_);
}

void replace_file(const Path& path, std::string_view bytes) {
  OutputFiles files(path.parent_path());
  files.create(path.filename()).append(bytes);
  files.commit();
}

}  // namespace scanstain
