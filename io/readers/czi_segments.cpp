#include "io/readers/czi_segments.h"

#include <cstring>

#include "io/byte_reader.h"
#include "io/codecs/codecs.h"

namespace scanstain {
namespace {

constexpr size_t kSegmentHeaderBytes = 32, kEntryBytes = 32, kDimensionBytes = 20, kFixedPartBytes = 256;
constexpr uint32_t kMostSubblocks = 2'000'000, kMostDimensions = 40;
constexpr int kFarthestSubblockPx = 1 << 29;

enum Compression { kUncompressed = 0, kJpeg = 1, kJpegXr = 4, kZstd0 = 5, kZstd1 = 6 };

void require_within(const File& file, uint64_t offset, uint64_t bytes) {
  if (offset > file.size_bytes() || bytes > file.size_bytes() - offset)
    throw Error("it is truncated: it runs past its ", file.size_bytes(), " bytes; copy it again");
}

std::string read_bytes(const File& file, uint64_t offset, uint64_t bytes) {
  require_within(file, offset, bytes);
  return file.read(offset, bytes);
}

/// The first bytes after a segment's header.
std::string read_segment(const File& file, uint64_t offset, std::string_view name, size_t bytes) {
  const std::string start = read_bytes(file, offset, kSegmentHeaderBytes + bytes);
  if (!start.starts_with(name)) throw Error("it is damaged or unfinished: there is no ", name, " at byte ", offset);
  return start.substr(kSegmentHeaderBytes);
}

void read_dimension(ByteReader dimension, CziSubblock& subblock) {
  const std::string_view name = dimension.take(4);
  const auto start = dimension.number<int32_t>(), size = dimension.number<int32_t>();
  dimension.take(4);
  const auto stored_size = dimension.number<int32_t>();
  const char axis = name[1] == 0 ? name[0] : '?';
  if (axis == 'X' || axis == 'Y') {
    if (start < -kFarthestSubblockPx || start > kFarthestSubblockPx || size < 0 || size > kFarthestSubblockPx)
      throw Error("it claims a subblock of ", size, " pixels at ", start, ", past the limits");
    (axis == 'X' ? subblock.rect.x : subblock.rect.y) = start;
    (axis == 'X' ? subblock.rect.width : subblock.rect.height) = size;
    subblock.is_full_size &= stored_size == size || stored_size == 0;
    return;
  }
  if (size > 1 && axis != 'M')
    throw Error("its subblocks span several planes, as line scans do; export it as OME-TIFF");
  const std::array places{&subblock.scene,        &subblock.channel,    &subblock.z,          &subblock.t,
                          &subblock.mosaic_index, &subblock.variant[0], &subblock.variant[1], &subblock.variant[2],
                          &subblock.variant[3],   &subblock.variant[4]};
  if (const size_t place = std::string_view("SCZTMHIRVB").find(axis); place < places.size()) *places[place] = start;
}

CziSubblock read_entry(ByteReader& directory) {
  if (directory.take(2) != "DV") throw Error("it is damaged: its directory has an entry of an unknown kind");
  CziSubblock subblock{.pixel_type = directory.number<int32_t>(), .is_full_size = true};
  subblock.offset = directory.number<uint64_t>();
  if (directory.number<int32_t>() != 0) throw Error("it is split over several files; save it in ZEN as one");
  subblock.compression = directory.number<int32_t>();
  directory.take(6);
  for (auto left = directory.number<uint32_t>(); left > 0; --left)
    read_dimension(ByteReader(directory.take(kDimensionBytes)), subblock);
  return subblock;
}

struct SubblockBody {
  uint64_t pixels_offset, pixel_bytes, attachment_bytes;
};

/// A subblock repeats its entry, padded to the fixed part's size. Its XML, pixels and attachments follow.
SubblockBody find_body(const File& file, uint64_t offset) {
  const std::string start = read_segment(file, offset, "ZISRAWSUBBLOCK", 16 + kEntryBytes);
  ByteReader fields(start);
  const uint64_t xml_bytes = fields.number<uint32_t>(), attachment_bytes = fields.number<uint32_t>();
  const auto pixel_bytes = fields.number<uint64_t>();
  fields.take(kEntryBytes - 4);
  const uint64_t entry_end = 16 + kEntryBytes + kDimensionBytes * fields.number<uint32_t>();
  const uint64_t pixels_offset = offset + kSegmentHeaderBytes + std::max(entry_end, kFixedPartBytes) + xml_bytes;
  require_within(file, pixels_offset, pixel_bytes);
  require_within(file, pixels_offset + pixel_bytes, attachment_bytes);
  return {pixels_offset, pixel_bytes, attachment_bytes};
}

/// Zstd1 starts with the size of a header, whose chunk 1 says whether all low bytes precede all high ones.
void decode_zstd_pixels(std::string_view bytes, bool has_header, Pixels& pixels) {
  ByteReader stream(bytes);
  bool is_split = false;
  if (has_header) {
    const std::string_view header = stream.take(stream.number<uint8_t>() - size_t{1});
    if (!header.empty() && (header.size() != 2 || header[0] != 1)) throw Error("its zstd header is unknown");
    is_split = !header.empty() && (header[1] & 1) != 0 && pixels.format.type == SampleType::kUint16;
  }
  const size_t size = pixels.size_bytes();
  const auto split = std::make_unique_for_overwrite<std::byte[]>(is_split ? size : 0);
  if (decode_zstd(stream.rest(), {is_split ? split.get() : pixels.data(), size}) != size)
    throw Error("its zstd data is damaged");
  const auto* halves = reinterpret_cast<const uint8_t*>(split.get());
  auto* words = reinterpret_cast<uint16_t*>(pixels.data());
  for (size_t i = 0, count = is_split ? size / 2 : 0; i < count; ++i) words[i] = halves[i] | halves[count + i] << 8;
}

Pixels decode_pixels(const File& file, const SubblockBody& body, int compression, const ExpectedPixels& expected) {
  Pixels pixels(expected.rect, expected.format);
  if (compression == kUncompressed) {
    if (body.pixel_bytes < pixels.size_bytes()) throw Error("it is damaged: a subblock is too short");
    file.read(body.pixels_offset, pixels.data(), pixels.size_bytes());
  } else {
    const std::string bytes =
        file.read(body.pixels_offset, std::min(body.pixel_bytes, 4 * pixels.size_bytes() + 65536));
    if (compression == kZstd0 || compression == kZstd1)
      decode_zstd_pixels(bytes, compression == kZstd1, pixels);
    else if (compression == kJpegXr && bytes.size() == pixels.size_bytes() && !bytes.starts_with("II\xBC"))
      std::memcpy(pixels.data(), bytes.data(), bytes.size());  // czifile knows of writers that mislabel raw pixels
    else if (compression == kJpegXr)
      return decode_jpeg_xr(bytes, expected);
    else if (compression == kJpeg && expected.format.type == SampleType::kUint8)
      return open_jpeg(memory_file(bytes))->read_all(expected);
    else if (compression == kJpeg)
      return decode_deep_jpeg({}, bytes, expected);
    else
      throw Error("its compression (code ", compression, ") is unsupported; save it in ZEN with zstd, JPEG XR or none");
  }
  if (pixels.format.is_colour) pixels.swap_red_and_blue();
  return pixels;
}

/// Attachments are chunks with a GUID and a size. The mask's has its width, height, kind and bytes a row, and then a
/// bit for each pixel, the highest first.
void read_mask(std::string_view attachments, Pixels& pixels) {
  constexpr std::string_view kGuid = "\x67\xEA\xE3\xCB\xFC\x5B\x2B\x49\xA1\x6A\xEC\xE3\x78\x03\x14\x48";
  const size_t start = attachments.find(kGuid);
  if (start == std::string_view::npos) return;
  ByteReader mask(attachments.substr(start + kGuid.size()));
  if (start != kGuid.size()) mask.take(4);  // an older layout has 16 bytes before the GUID, and no size
  const auto width = mask.number<uint32_t>(), height = mask.number<uint32_t>(), kind = mask.number<uint32_t>();
  const auto row_bytes = mask.number<uint32_t>();
  if (kind != 0) return;
  if (width > uint64_t{8} * row_bytes) throw Error("it is damaged: a subblock's mask is too narrow");
  pixels.valid = Image<uint8_t>(pixels.rect);
  for (uint32_t y = 0; y < std::min<uint32_t>(height, pixels.rect.height); ++y) {
    const std::string_view row = mask.take(row_bytes);
    uint8_t* valid = &pixels.valid.pixels[size_t{y} * pixels.rect.width];
    for (uint32_t x = 0; x < std::min<uint32_t>(width, pixels.rect.width); ++x)
      valid[x] = static_cast<uint8_t>(row[x / 8]) >> (7 - x % 8) & 1;
  }
}

}  // namespace

PixelFormat CziSubblock::format() const {
  using enum SampleType;
  constexpr std::array<std::pair<int, PixelFormat>, 9> kFormats{{{0, {kUint8}},
                                                                 {1, {kUint16}},
                                                                 {2, {kFloat32}},
                                                                 {3, {kUint8, 3, true}},
                                                                 {4, {kUint16, 3, true}},
                                                                 {8, {kFloat32, 3, true}},
                                                                 {9, {kUint8, 4, true, true}},
                                                                 {12, {kInt32}},
                                                                 {13, {kFloat64}}}};
  for (const auto& [code, known] : kFormats)
    if (code == pixel_type) return known;
  throw Error("its pixels are complex numbers or of an unknown type (code ", pixel_type, ")");
}

CziContents read_czi_contents(const File& file) {
  constexpr size_t kPartField = 48, kDirectoryHeaderBytes = 128;
  const std::string header = read_segment(file, 0, "ZISRAWFILE", kPartField + 20);
  ByteReader fields(std::string_view(header).substr(kPartField));
  if (fields.number<int32_t>() != 0) throw Error("it is one part of a split CZI; save it in ZEN as one file");
  const auto directory_offset = fields.number<uint64_t>(), xml_offset = fields.number<uint64_t>();
  if (directory_offset == 0) throw Error("it is unfinished: it has no directory yet");

  const auto count = ByteReader(read_segment(file, directory_offset, "ZISRAWDIRECTORY", 4)).number<uint32_t>();
  if (count > kMostSubblocks) throw Error("it claims ", count, " subblocks; the limit is ", kMostSubblocks);
  uint64_t next = directory_offset + kSegmentHeaderBytes + kDirectoryHeaderBytes;
  require_within(file, next, kEntryBytes * count);
  CziContents contents;
  uint64_t last_offset = 0;
  while (contents.subblocks.size() < count) {
    constexpr size_t kEntriesAtOnce = 1024, kLongestEntryBytes = kEntryBytes + kMostDimensions * kDimensionBytes;
    const std::string entries =
        file.read(next, std::min(kEntriesAtOnce * kLongestEntryBytes, file.size_bytes() - next));
    ByteReader directory(entries);
    for (size_t i = 0; i < kEntriesAtOnce && contents.subblocks.size() < count; ++i)
      last_offset = std::max(last_offset, contents.subblocks.emplace_back(read_entry(directory)).offset);
    next += entries.size() - directory.rest().size();
  }
  if (count > 0) find_body(file, last_offset);

  if (xml_offset == 0) return contents;
  const auto xml_bytes = ByteReader(read_segment(file, xml_offset, "ZISRAWMETADATA", 4)).number<uint32_t>();
  if (xml_bytes > kMaxXmlBytes) throw Error("its XML is larger than the limit of ", kMaxXmlBytes >> 20, " MiB");
  contents.xml = read_bytes(file, xml_offset + kSegmentHeaderBytes + kFixedPartBytes, xml_bytes);
  return contents;
}

Pixels decode_czi_subblock(const File& file, const CziSubblock& subblock, const Rect& rect) {
  const SubblockBody body = find_body(file, subblock.offset);
  Pixels pixels = decode_pixels(file, body, subblock.compression, {rect, subblock.format()});
  if (!pixels.rect.grown(ExpectedPixels::kSlackPx).contains(rect))
    throw Error("it is damaged: a compressed picture is too small");
  if (!rect.contains(pixels.rect)) pixels = pixels.cropped(rect.intersection(pixels.rect));
  const uint64_t mask_bytes = std::min<uint64_t>(body.attachment_bytes, rect.area() + 65536);
  read_mask(file.read(body.pixels_offset + body.pixel_bytes, mask_bytes), pixels);
  return pixels;
}

}  // namespace scanstain
