#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace scanstain {

using Path = std::filesystem::path;

/// An open file. Every call either does all that was asked or throws an error that names the file and the cause.
/// Threads may read, write and append at once.
class File {
 public:
  enum class Mode {
    kRead,     ///< A regular file.
    kUpdate,   ///< Created if it is missing.
    kScratch,  ///< Nameless, in the given folder; it vanishes with the process.
  };

  File(const Path& path, Mode mode);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  uint64_t size_bytes() const { return size_bytes_; }
  int descriptor() const { return descriptor_; }
  void read(uint64_t offset, void* data, size_t bytes) const;
  std::string read(uint64_t offset, size_t bytes) const;
  void write(uint64_t offset, const void* data, size_t bytes);
  /// Returns where the bytes went. Only appending advances the size.
  uint64_t append(const void* data, size_t bytes);
  uint64_t append(std::string_view bytes) { return append(bytes.data(), bytes.size()); }
  void clear();
  void sync();

 private:
  [[noreturn]] void fail(const char* action) const;

  Path path_;
  bool is_kept_;
  int descriptor_ = -1;
  std::atomic<uint64_t> size_bytes_ = 0;
};

/// Throws if the file is larger than `most_bytes`.
std::string read_small_file(const Path& path, size_t most_bytes);

/// Creates the folder and its parents if need be, durably.
void create_folder(const Path& folder);
/// Makes the folder's list of files durable, where the file system can.
void sync_folder(const Path& folder);

}  // namespace scanstain
