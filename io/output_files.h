#pragma once

#include <list>
#include <vector>

#include "common/file.h"

namespace scanstain {

/// Files that appear in a folder only once all are complete. Until `commit` they have hidden ".partial" names, and
/// older files of the same names are untouched; without it they are removed.
class OutputFiles {
 public:
  /// Creates the folder if need be. `inputs` are files that must not be replaced.
  explicit OutputFiles(Path folder, std::vector<Path> inputs = {});
  ~OutputFiles();
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;

  const Path& folder() const { return folder_; }
  /// Throws if another process is writing the same file.
  File& create(const std::string& name);
  /// An earlier set's file of this name would not match the new ones, so `commit` removes it unless it is made anew.
  void outdate(const std::string& name) { outdated_.push_back(folder_ / name); }
  /// Syncs and renames in the order of creation, so the last file marks a complete set.
  void commit();

 private:
  struct Entry {
    Path partial, final;
    File file;
    Entry(const Path& partial_path, Path final_path)
        : partial(partial_path), final(std::move(final_path)), file(partial_path, File::Mode::kUpdate) {}
  };
  bool is_input(const Path& path) const;

  Path folder_;
  std::vector<Path> inputs_, outdated_;
  std::list<Entry> entries_;
};

/// Writes one file in that way.
void replace_file(const Path& path, std::string_view bytes);

}  // namespace scanstain
