#pragma once

#include <map>

#include "io/readers/metadata.h"
#include "io/readers/tiff_file.h"

// Where the planes of an OME-TIFF are, over all of its files.
namespace scanstain {

/// A name from the metadata stays within the folder of the file that gives it.
Path beside(const Path& file, std::string name);
/// Whether it is named like XML with no TIFF around it.
bool is_companion(const Path& path);
bool is_there(const Path& path);
int size_of(const pugi::xml_node& pixels, char axis);

/// The XML of a set of files, which it opens as they are needed.
class OmeSet {
 public:
  OmeSet(Path path, std::string_view xml);

  pugi::xml_node root() const { return child(document_, "OME"); }
  /// A file knows itself by its UUID, so it may have been renamed.
  Path file_of(const pugi::xml_node& tiff_data) const;
  /// Any thread may call it.
  std::shared_ptr<const Plane> plane(const Path& file, int64_t directory, int level);

  Path part_path;  ///< If the set was reached through a part with no metadata of its own.
  std::string part_uuid;

 private:
  std::shared_ptr<const TiffFile> open(const Path& file);

  const Path path_;
  pugi::xml_document document_;
  bool is_single_tiff_;
  std::mutex mutex_;
  Path last_path_;
  std::shared_ptr<const TiffFile> last_;
};

/// One image's TiffData elements.
class PlaneTable {
 public:
  struct Run {
    Path file;
    int64_t directory, planes;
  };

  /// With no elements, the planes follow each other from `first_directory`.
  PlaneTable(const OmeSet& set, const pugi::xml_node& pixels, int stored_channels, int64_t first_directory);

  /// The file and directory of one plane.
  std::optional<Run> find(int c, int z, int t) const;
  /// The places on an axis at which `file` has a plane, or all if it is empty.
  std::vector<int> places(char axis, const Path& file) const;

 private:
  int64_t number(int c, int z, int t) const {
    return c * strides_.at('C') + z * strides_.at('Z') + t * strides_.at('T');
  }

  std::map<char, int> sizes_;
  std::map<char, int64_t> strides_;
  int64_t planes_ = 1;
  std::map<int64_t, Run> runs_;  // by their first plane
};

}  // namespace scanstain
