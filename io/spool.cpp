#include "io/spool.h"

#include <isa-l/crc.h>

#include <array>

#include "io/output_files.h"
#include "io/protocol/framing.h"
#include "io/raw_pixels.h"

namespace scanstain {
namespace {

namespace fs = std::filesystem;

constexpr std::array kMagic{'S', 'S', 'P', 'O', 'O', 'L'};
constexpr const char *kSlideName = "slide", *kEndName = "end";
constexpr size_t kLargestHeaderBytes = 16 << 20;

struct Prefix {
  std::array<char, 6> magic;
  uint16_t version;
  uint32_t header_bytes, header_crc;
};
static_assert(sizeof(Prefix) == 16);

uint32_t crc(std::string_view bytes) {
  return crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

void write_record(const Path& path, const google::protobuf::MessageLite& message, std::string_view pixels = {}) {
  const std::string header = message.SerializeAsString();
  const Prefix prefix{kMagic, kSpoolFormatVersion, static_cast<uint32_t>(header.size()), crc(header)};
  OutputFiles files(path.parent_path());
  File& file = files.create(path.filename());
  file.append(std::string(reinterpret_cast<const char*>(&prefix), sizeof prefix) + header);
  file.append(pixels);
  files.commit();
}

}  // namespace

uint64_t read_record_header(const File& file, google::protobuf::MessageLite& header) {
  Prefix prefix{};
  file.read(0, &prefix, sizeof prefix);
  if (prefix.magic == kMagic && prefix.version > kSpoolFormatVersion)
    throw Error("a spool record has format version ", prefix.version, "; upgrade scanstain");
  if (prefix.magic != kMagic || prefix.version == 0 ||
      prefix.header_bytes > std::min(kLargestHeaderBytes, file.size_bytes()))
    throw Error("a spool record is damaged");
  const std::string bytes = file.read(sizeof prefix, prefix.header_bytes);
  if (crc(bytes) != prefix.header_crc || !header.ParseFromString(bytes)) throw Error("a spool record is damaged");
  return sizeof prefix + bytes.size();
}

Spool::Spool(Path folder, wire::SpooledSlide slide) : folder_(std::move(folder)), slide_(std::move(slide)) {
  write_record(folder_ / kSlideName, slide_);
}

Spool::Spool(Path folder) : folder_(std::move(folder)) {
  read_record_header(File(folder_ / kSlideName, File::Mode::kRead), slide_);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_))
    if (entry.path().extension() == ".partial") fs::remove(entry);
}

bool Spool::holds_slide(const Path& folder) { return fs::exists(folder / kSlideName); }

Path Spool::frame_path(uint32_t index, bool prescan) const {
  return folder_ / text(index, prescan ? ".prescan" : ".frame");
}

uint64_t Spool::pixel_byte_count(const wire::Field& field) const {
  return uint64_t{field.width()} * field.height() * bytes_per_pixel(slide_.begin().bit_depth());
}

wire::SpooledFrame Spool::header_of(const wire::Frame& frame) {
  wire::SpooledFrame header;
  *header.mutable_field() = frame.field();
  header.set_prescan(frame.prescan());
  header.set_pixels_crc(crc(frame.pixels()));
  return header;
}

void Spool::store(const wire::SpooledFrame& header, std::string_view pixels) const {
  write_record(frame_path(header.field().index(), header.prescan()), header, pixels);
}

void Spool::store(const wire::End& end) const { write_record(folder_ / kEndName, end); }

std::vector<wire::SpooledFrame> Spool::stored_frames(std::vector<std::string>& damaged) const {
  std::vector<wire::SpooledFrame> frames;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    if (entry.path().extension() != ".frame" && entry.path().extension() != ".prescan") continue;
    try {
      const File file(entry, File::Mode::kRead);
      wire::SpooledFrame frame;
      const uint64_t start = read_record_header(file, frame);
      if (file.size_bytes() - start != pixel_byte_count(frame.field()) ||
          entry.path() != frame_path(frame.field().index(), frame.prescan()))
        throw Error("a spool record has the wrong size or name");
      frames.push_back(std::move(frame));
    } catch (const Error& error) {
      damaged.push_back(text(entry.path().string(), ": ", error.what()));
    }
  }
  std::sort(frames.begin(), frames.end(), [](const wire::SpooledFrame& a, const wire::SpooledFrame& b) {
    return std::pair(!a.prescan(), a.field().index()) < std::pair(!b.prescan(), b.field().index());
  });
  return frames;
}

std::optional<wire::End> Spool::stored_end() const {
  if (!fs::exists(folder_ / kEndName)) return std::nullopt;
  wire::End end;
  try {
    read_record_header(File(folder_ / kEndName, File::Mode::kRead), end);
  } catch (const Error&) {
    end.Clear();  // that the file exists is what matters
  }
  return end;
}

bool Spool::are_pixels_intact(const wire::SpooledFrame& frame) const {
  try {
    const File file(frame_path(frame.field().index(), frame.prescan()), File::Mode::kRead);
    wire::SpooledFrame header;
    return crc(file.read(read_record_header(file, header), pixel_byte_count(frame.field()))) == frame.pixels_crc();
  } catch (const Error&) {
    return false;
  }
}

Image16 Spool::read(int index, bool prescan, const Rect& part) const {
  const File file(frame_path(index, prescan), File::Mode::kRead);
  wire::SpooledFrame header;
  const uint64_t start = read_record_header(file, header);
  return read_raw_pixels(file, start, static_cast<int>(header.field().width()),
                         bytes_per_pixel(slide_.begin().bit_depth()), part);
}

void Spool::remove(const Path& folder) {
  fs::remove(folder / kSlideName);
  sync_folder(folder);
  fs::remove_all(folder);
}

}  // namespace scanstain
