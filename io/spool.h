#pragma once

#include <optional>

#include "common/file.h"
#include "common/image.h"
#include "spool.pb.h"

namespace scanstain {

constexpr uint16_t kSpoolFormatVersion = 1;

/// A record is "SSPOOL", a 16-bit version, the header's 32-bit length and CRC-32 (all little-endian), a header from
/// spool.proto, and any pixels. Throws if it is damaged. Returns where the pixels start.
uint64_t read_record_header(const File& file, google::protobuf::MessageLite& header);

/// What a scanner has sent of one slide: a folder with one record in each file. A file gets its name only once it is
/// whole and on disk, so after a crash every record is either complete or absent. Any thread may call any member.
class Spool {
 public:
  /// Creates the folder.
  Spool(Path folder, wire::SpooledSlide slide);
  /// Opens it again, and removes what a crash left half written.
  explicit Spool(Path folder);
  /// Whether the folder got as far as holding a slide.
  static bool holds_slide(const Path& folder);

  const wire::SpooledSlide& slide() const { return slide_; }
  static wire::SpooledFrame header_of(const wire::Frame& frame);
  /// These return once the record is durable. A frame must not be stored by two threads at once.
  void store(const wire::SpooledFrame& header, std::string_view pixels) const;
  void store(const wire::End& end) const;

  /// The frames whose headers and sizes are sound. The others are noted in `damaged`.
  std::vector<wire::SpooledFrame> stored_frames(std::vector<std::string>& damaged) const;
  std::optional<wire::End> stored_end() const;
  bool are_pixels_intact(const wire::SpooledFrame& frame) const;
  /// `part` counts from the frame's corner, and lies within it.
  Image16 read(int index, bool prescan, const Rect& part) const;

  /// Deletes the folder. What a crash leaves of it holds no slide.
  static void remove(const Path& folder);
  void remove() const { remove(folder_); }

 private:
  Path frame_path(uint32_t index, bool prescan) const;
  uint64_t pixel_byte_count(const wire::Field& field) const;

  Path folder_;
  wire::SpooledSlide slide_;
};

}  // namespace scanstain
