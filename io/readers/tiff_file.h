#pragma once

#include <tiffio.h>

#include <mutex>
#include <set>

#include "io/readers/slide_file.h"

namespace scanstain {

/// A TIFF's main chain of directories, followed only as far as it is needed. Any thread may call it.
class TiffFile {
 public:
  explicit TiffFile(SharedFile shared);

  /// Empty past the last.
  std::optional<uint64_t> directory_offset(int64_t index) const;
  /// Throws past the last.
  uint64_t needed_offset(int64_t index) const;

  const SharedFile file;
  std::endian byte_order;
  bool is_big;

 private:
  uint64_t read_number(uint64_t offset, size_t bytes) const;

  mutable std::mutex mutex_;
  mutable std::vector<uint64_t> offsets_;  // 0 ends the chain
  mutable std::set<uint64_t> seen_;
};

/// libtiff on one directory, for one thread at a time. Its complaints become exceptions.
class TiffDirectory {
 public:
  TiffDirectory(const TiffFile& tiff, uint64_t offset);
  ~TiffDirectory();
  TiffDirectory(const TiffDirectory&) = delete;
  TiffDirectory& operator=(const TiffDirectory&) = delete;

  template <class Value>
  Value field(uint32_t tag, Value absent = {}) const {
    Value value = absent;
    return TIFFGetField(handle_, tag, &value) == 1 ? value : absent;
  }
  /// The bytes of a tag with any number of values of `type`; empty if it is absent or of another kind.
  std::string_view array(uint32_t tag, TIFFDataType type) const;
  std::string_view description() const { return field<const char*>(TIFFTAG_IMAGEDESCRIPTION, ""); }
  TIFF* handle() const { return handle_; }

  /// Decodes a tile or a strip, which must fill `bytes`.
  void decode(uint32_t chunk, std::byte* to, size_t bytes);

 private:
  /// The file as libtiff is shown it: with a header that points to this directory.
  struct View {
    SharedFile file;
    std::string header;
    uint64_t position = 0;
  } view_;
  TIFF* handle_;
};

}  // namespace scanstain
