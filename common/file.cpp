#include "common/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "common/error.h"

namespace scanstain {

File::File(const Path& path, Mode mode) : path_(path), is_kept_(mode == Mode::kUpdate) {
  if (mode == Mode::kScratch) {
    std::string name = path / ".scratch-XXXXXX";
    descriptor_ = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor_ < 0) fail("make a working file in");
    unlink(name.c_str());
    return;
  }
  const int flags = mode == Mode::kRead ? O_RDONLY | O_NONBLOCK : O_RDWR | O_CREAT;
  descriptor_ = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail(mode == Mode::kRead ? "open" : "create");
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw Error(path.string(), " is not a regular file");
  }
  size_bytes_ = status.st_size;
}

File::~File() { close(descriptor_); }

void File::fail(const char* action) const {
  const int code = errno;
  const bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
  throw Error("cannot ", action, ' ', path_.string(), ": ", std::generic_category().message(code),
              full ? "; free some disk space or choose another output folder" : "");
}

void File::read(uint64_t offset, void* data, size_t bytes) const {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count =
        pread(descriptor_, static_cast<char*>(data) + done, bytes - done, static_cast<off_t>(offset + done));
    if (count == 0) throw Error(path_.string(), " is truncated");
    if (count < 0 && errno != EINTR) fail("read");
    if (count > 0) done += count;
  }
}

std::string File::read(uint64_t offset, size_t bytes) const {
  std::string result(bytes, '\0');
  read(offset, result.data(), bytes);
  return result;
}

void File::write(uint64_t offset, const void* data, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count =
        pwrite(descriptor_, static_cast<const char*>(data) + done, bytes - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) fail("write to");
    if (count > 0) done += count;
  }
}

uint64_t File::append(const void* data, size_t bytes) {
  const uint64_t offset = size_bytes_.fetch_add(bytes);
  write(offset, data, bytes);
  // Results go to the disk while work goes on, so that the final sync has little to wait for.
  constexpr off_t kSpanBytes = 16 << 20;
  const off_t first = static_cast<off_t>(offset) / kSpanBytes, last = static_cast<off_t>(offset + bytes) / kSpanBytes;
  if (is_kept_ && last > first)
    sync_file_range(descriptor_, first * kSpanBytes, (last - first) * kSpanBytes, SYNC_FILE_RANGE_WRITE);
  return offset;
}

void File::clear() {
  if (ftruncate(descriptor_, 0) != 0) fail("write to");
  size_bytes_ = 0;
}

void File::sync() {
  if (fsync(descriptor_) != 0) fail("write to");
}

std::string read_small_file(const Path& path, size_t most_bytes) {
  const File file(path, File::Mode::kRead);
  if (file.size_bytes() > most_bytes) throw Error(path.string(), " is larger than the limit of ", most_bytes, " bytes");
  return file.read(0, file.size_bytes());
}

void create_folder(const Path& folder) {
  std::error_code problem;
  if (std::filesystem::create_directories(folder, problem)) sync_folder(folder / "..");
  if (problem) throw Error("cannot create the folder ", folder.string(), ": ", problem.message());
}

void sync_folder(const Path& folder) {
  if (const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); descriptor >= 0) {
    fsync(descriptor);
    close(descriptor);
  }
}

}  // namespace scanstain
