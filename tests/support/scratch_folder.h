#pragma once

#include <cstdlib>

#include "common/error.h"
#include "common/file.h"

namespace scanstain::testing {

/// A temporary folder, removed with its contents.
struct ScratchFolder {
  Path path;

  ScratchFolder() {
    std::string name = std::filesystem::temp_directory_path() / "scanstain-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw Error("cannot make a temporary folder");
    path = name;
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  Path operator/(const std::string& name) const { return path / name; }
};

inline std::string read_file(const Path& path) {
  const File file(path, File::Mode::kRead);
  return file.read(0, file.size_bytes());
}

inline void write_file(const Path& path, std::string_view bytes) {
  File file(path, File::Mode::kUpdate);
  file.clear();
  file.append(bytes);
}

}  // namespace scanstain::testing
