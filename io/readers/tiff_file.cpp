#include "io/readers/tiff_file.h"

#include <array>
#include <cstdarg>
#include <utility>

#include "io/byte_reader.h"

namespace scanstain {
namespace {

// libtiff before 4.5 has only global handlers.
thread_local std::string complaint;

std::string formatted(const char* format, va_list arguments) {
  std::array<char, 300> message{};
  vsnprintf(message.data(), message.size(), format, arguments);
  return message.data();
}

void on_error(const char*, const char* format, va_list arguments) {
  if (complaint.empty()) complaint = formatted(format, arguments);
}

/// libtiff only warns about some damage, and carries on with invented pixels or without the metadata.
void on_warning(const char* module, const char* format, va_list arguments) {
  const std::string message = formatted(format, arguments);
  const auto has = [&](const char* words) { return message.contains(words); };
  const bool lost_index = has("Incorrect count") && (has("Offsets") || has("ByteCounts"));
  const bool lost_pixels = module != nullptr && std::string_view(module) == "JPEGLib";
  if (complaint.empty() && (lost_index || lost_pixels || has("IO error"))) complaint = message;
}

[[noreturn]] void fail(const char* what) {
  const std::string detail = std::exchange(complaint, {});
  throw Error(what, detail.empty() ? "" : " (" + detail + ")");
}

}  // namespace

TiffFile::TiffFile(SharedFile shared) : file(std::move(shared)) {
  byte_order = file->size_bytes() > 0 && file->read(0, 1) == "M" ? std::endian::big : std::endian::little;
  const uint64_t version = read_number(2, 2);
  if (version != TIFF_VERSION_CLASSIC && version != TIFF_VERSION_BIG) throw Error("it is not a TIFF file");
  is_big = version == TIFF_VERSION_BIG;
  offsets_ = {is_big ? read_number(8, 8) : read_number(4, 4)};
}

uint64_t TiffFile::read_number(uint64_t offset, size_t bytes) const {
  if (offset > file->size_bytes() || bytes > file->size_bytes() - offset) throw Error("it is truncated or damaged");
  const std::string stored = file->read(offset, bytes);
  ByteReader reader(stored, byte_order);
  return bytes == 2 ? reader.number<uint16_t>() : bytes == 4 ? reader.number<uint32_t>() : reader.number<uint64_t>();
}

std::optional<uint64_t> TiffFile::directory_offset(int64_t index) const {
  if (index < 0 || index >= kMaxPlanes) throw Error("it has, or points to, more than ", kMaxPlanes, " planes");
  const std::lock_guard lock(mutex_);
  while (index >= std::ssize(offsets_) && offsets_.back() != 0) {
    const uint64_t start = offsets_.back(), entries = std::min<uint64_t>(read_number(start, is_big ? 8 : 2), 1 << 16);
    const uint64_t next = is_big ? read_number(start + 8 + 20 * entries, 8) : read_number(start + 2 + 12 * entries, 4);
    seen_.insert(start);
    if (seen_.contains(next)) throw Error("it is damaged: its pages form a loop");
    offsets_.push_back(next);
  }
  return index < std::ssize(offsets_) && offsets_[index] != 0 ? std::optional(offsets_[index]) : std::nullopt;
}

uint64_t TiffFile::needed_offset(int64_t index) const {
  if (const auto offset = directory_offset(index)) return *offset;
  throw Error("it is truncated or unfinished: page ", index, " is missing");
}

TiffDirectory::TiffDirectory(const TiffFile& tiff, uint64_t offset) {
  static std::once_flag handlers;
  std::call_once(handlers, [] {
    TIFFSetErrorHandler(on_error);
    TIFFSetWarningHandler(on_warning);
  });
  const size_t word = tiff.is_big ? 8 : 4;
  std::string pointer(reinterpret_cast<const char*>(&offset), word);
  if (tiff.byte_order == std::endian::big) std::ranges::reverse(pointer);
  view_ = {tiff.file, tiff.file->read(0, word) + pointer};

  const auto read = [](thandle_t handle, void* to, tmsize_t wanted) -> tmsize_t {
    View& view = *static_cast<View*>(handle);
    const uint64_t size = view.file->size_bytes(), start = std::min(view.position, size);
    const uint64_t count = std::min<uint64_t>(wanted, size - start);
    try {
      view.file->read(start, to, count);
    } catch (const Error& error) {
      complaint = error.what();
      return -1;
    }
    if (start < view.header.size()) view.header.copy(static_cast<char*>(to), count, start);
    view.position += count;
    return static_cast<tmsize_t>(count);
  };
  const auto seek = [](thandle_t handle, toff_t by, int from) -> toff_t {
    View& view = *static_cast<View*>(handle);
    return view.position = by + (from == SEEK_SET ? 0 : from == SEEK_CUR ? view.position : view.file->size_bytes());
  };
  complaint.clear();
  handle_ = TIFFClientOpen(  // m: not mapped; c: strips as they are stored
      "TIFF", "rmc", &view_, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
      [](thandle_t) { return 0; },
      [](thandle_t handle) -> toff_t { return static_cast<View*>(handle)->file->size_bytes(); }, nullptr, nullptr);
  if (handle_ != nullptr && complaint.empty()) return;
  if (handle_ != nullptr) TIFFClose(handle_);
  fail("it is truncated or damaged");
}

TiffDirectory::~TiffDirectory() { TIFFClose(handle_); }

std::string_view TiffDirectory::array(uint32_t tag, TIFFDataType type) const {
  const TIFFField* kind = TIFFFindField(handle_, tag, TIFF_ANY);
  if (kind == nullptr || TIFFFieldPassCount(kind) == 0 || TIFFFieldDataType(kind) != type) return {};
  const char* values = nullptr;
  uint32_t long_count = 0;
  uint16_t short_count = 0;
  const int found = TIFFFieldReadCount(kind) == TIFF_VARIABLE2 ? TIFFGetField(handle_, tag, &long_count, &values)
                                                               : TIFFGetField(handle_, tag, &short_count, &values);
  if (found != 1 || values == nullptr) return {};
  return {values, (size_t{long_count} + short_count) * TIFFDataWidth(type)};
}

void TiffDirectory::decode(uint32_t chunk, std::byte* to, size_t bytes) {
  complaint.clear();
  const auto wanted = static_cast<tmsize_t>(bytes);
  if ((TIFFIsTiled(handle_) != 0 ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(handle_, chunk, to, wanted) < wanted ||
      !complaint.empty())
    fail("it is damaged");
}

}  // namespace scanstain
