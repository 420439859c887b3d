#include <cstring>
#include <map>

#include "common/json.h"
#include "io/raw_pixels.h"
#include "io/slide_choices.h"
#include "io/sources/scan_source.h"

namespace scanstain {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestNameBytes = 4096, kLargestMetadataBytes = 16 << 20, kMostEntries = 1'000'000;
constexpr std::array kBitsOfPixelType{8, 16, 0, 10, 12, 14, 11};  // type 2 is RGB

struct Entry {
  /// As in NDTiff.index, after the axes and the file's name.
  struct Numbers {
    uint32_t pixel_offset, width, height, pixel_type, pixel_compression, metadata_offset, metadata_bytes,
        metadata_compression;
  };

  std::string channel, plane, position;  // together, its axes
  Path file;
  Numbers numbers;

  uint64_t end() const { return uint64_t{numbers.metadata_offset} + numbers.metadata_bytes; }
  int bits() const { return numbers.pixel_type < kBitsOfPixelType.size() ? kBitsOfPixelType[numbers.pixel_type] : 0; }
};

/// Micro-Manager writes some numbers as strings.
std::optional<double> number_in(const Json& metadata, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    Json value = metadata.value(key, Json());
    if (value.is_string()) value = Json::parse(value.get<std::string>().substr(0, 64), nullptr, false);
    if (value.is_number()) return value.get<double>();
  }
  return std::nullopt;
}

/// Micro-Manager's NDTiff: an index that grows, beside stacks of uncompressed images with JSON metadata.
class NdTiffSource final : public ScanSource {
 public:
  NdTiffSource(Path folder, SourceChoices choices) : folder_(std::move(folder)), choices_(std::move(choices)) {}

  void poll() override {
    if (is_finished) return;
    try {
      const File index(folder_ / "NDTiff.index", File::Mode::kRead);
      while (read_entry(index)) continue;
      const bool is_closed = stillness_.observe(closed_signature(), choices_.quiet_time);
      if (!channel_) channel_ = pick_nuclear_channel(channels_, choices_.channel, is_closed || has_moved_);
      for (; channel_ && next_entry_ < entries_.size(); ++next_entry_) take(entries_[next_entry_]);
      is_finished = is_closed;
    } catch (const Json::exception& error) {
      throw Error("its metadata is damaged: ", error.what());
    }
  }

  Image16 read(int index, const Rect& part) const override {
    const Entry& entry = taken_.at(index);
    return read_raw_pixels(File(entry.file, File::Mode::kRead), entry.numbers.pixel_offset,
                           static_cast<int>(entry.numbers.width), bytes_per_pixel(entry.bits()), part);
  }

 private:
  /// False where the index ends for now: its tail may be cut short, or zeros, or ahead of the images.
  bool read_entry(const File& index) {
    uint64_t position = index_bytes_;
    const auto next = [&](void* to, size_t bytes) {
      if (position + bytes > index.size_bytes()) return false;
      index.read(std::exchange(position, position + bytes), to, bytes);
      return true;
    };
    std::string axes, name;
    for (std::string* field : {&axes, &name}) {
      uint32_t length = 0;
      if (!next(&length, sizeof length) || length == 0) return false;
      if (length > kLongestNameBytes) throw Error("NDTiff.index is damaged at byte ", position);
      field->resize(length);
      if (!next(field->data(), length)) return false;
    }
    Entry entry;
    if (!next(&entry.numbers, sizeof entry.numbers) || entry.numbers.metadata_bytes == 0) return false;
    entry.file = folder_ / Path(name).filename();
    if (!is_written(entry)) return false;
    if (entries_.size() == kMostEntries) throw Error("it has more than ", kMostEntries, " images");
    const Json parsed_axes = parse_json(axes);
    const std::map<std::string, Json> sorted(parsed_axes.get<std::map<std::string, Json>>());
    for (const auto& [axis, value] : sorted) {
      if (axis == "channel")
        entry.channel = value.is_string() ? value.get<std::string>() : json_text(value);
      else
        (axis == "z" || axis == "time" ? entry.plane : entry.position) += text(axis, ' ', json_text(value), ' ');
    }
    if (!std::ranges::contains(channels_, entry.channel)) channels_.push_back(entry.channel);
    if (channels_.size() > kMaxChannels) throw Error("it has more than ", kMaxChannels, " channels");
    has_moved_ |= !entries_.empty() && entry.position != entries_.front().position;
    entries_.push_back(std::move(entry));
    index_bytes_ = position;
    return true;
  }

  /// The metadata follows the pixels, and ends in a brace.
  static bool is_written(const Entry& entry) {
    if (!fs::exists(entry.file)) return false;
    const File stack(entry.file, File::Mode::kRead);
    const size_t tail_bytes = std::min(entry.numbers.metadata_bytes, 2U);
    return entry.end() <= stack.size_bytes() && stack.read(entry.end() - tail_bytes, tail_bytes).contains('}');
  }

  /// A writer gives each stack its full 4 GiB at the start, and cuts it to its contents on closing. Empty before that.
  std::string closed_signature() const {
    constexpr uint64_t kSlackBytes = 64;
    if (entries_.empty() || fs::file_size(entries_.back().file) > entries_.back().end() + kSlackBytes) return {};
    std::string signature = file_signature(folder_ / "NDTiff.index");
    for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
      const auto is_its = [&](const Entry& entry) { return entry.file == file.path(); };
      const std::string name = file.path().filename();
      if (name.find("NDTiffStack") == std::string::npos || name.starts_with('.')) continue;
      if (std::none_of(entries_.begin(), entries_.end(), is_its)) return {};  // the writer has gone on to it
      signature += file_signature(file);
    }
    return signature;
  }

  void take(const Entry& entry) {
    if (entry.channel != *channel_ || (!taken_.empty() && entry.plane != taken_.front().plane)) return;
    const Entry::Numbers& numbers = entry.numbers;
    if (entry.bits() == 0 || numbers.pixel_compression != 0) throw Error("its images are in colour or compressed");
    if (numbers.metadata_bytes > kLargestMetadataBytes || numbers.width == 0 || numbers.height == 0 ||
        uint64_t{numbers.width} * numbers.height > kLargestFrameBytes / bytes_per_pixel(entry.bits()))
      throw Error("an image is empty, or larger than ", kLargestFrameBytes, " bytes");
    const File stack(entry.file, File::Mode::kRead);
    const std::string metadata_text = stack.read(numbers.metadata_offset, numbers.metadata_bytes);
    const Json metadata = parse_json(metadata_text);
    const auto x_um = number_in(metadata, {"XPosition_um_Intended", "XPosition_um", "XPositionUm"});
    const auto y_um = number_in(metadata, {"YPosition_um_Intended", "YPosition_um", "YPositionUm"});
    if ((!x_um || !y_um) && !entry.position.empty())
      throw Error("the image at ", entry.position,
                  "has no stage position (XPosition_um_Intended and YPosition_um_Intended)");
    if (!description) {
      SlideInfo info;
      info.bits = entry.bits();
      info.channel_names = {*channel_};
      info.pixel_size_um = number_in(metadata, {"PixelSize_um", "PixelSizeUm"});
      if (!info.pixel_size_um) info.pixel_size_um = number_in(summary_of(stack), {"PixelSize_um", "PixelSizeUm"});
      if (!entry.plane.empty()) info.notices.push_back("Only the images at " + entry.plane + "were used.");
      description = describe_slide(info, 0, choose_pixel_size_um(info, choices_.pixel_size_um));
      const size_t sampled_bytes = std::min<size_t>(4096, size_t{numbers.width} * numbers.height);
      description->set_scan_key(scan_key(folder_, metadata_text + stack.read(numbers.pixel_offset, sampled_bytes)));
    }
    wire::Field& field = frames.emplace_back();
    field.set_index(taken_.size());
    field.set_x_um(x_um.value_or(0));
    field.set_y_um(y_um.value_or(0));
    field.set_width(numbers.width);
    field.set_height(numbers.height);
    taken_.push_back(entry);
  }

  static Json summary_of(const File& stack) {
    constexpr uint64_t kLengthOffset = 24;
    uint32_t bytes = 0;
    stack.read(kLengthOffset, &bytes, sizeof bytes);
    if (bytes > kLargestMetadataBytes) throw Error("its summary metadata is damaged");
    const Json summary = parse_json(stack.read(kLengthOffset + sizeof bytes, bytes));
    return summary.is_object() ? summary : Json::object();
  }

  Path folder_;
  SourceChoices choices_;
  uint64_t index_bytes_ = 0;
  std::vector<Entry> entries_, taken_;
  size_t next_entry_ = 0;
  std::vector<std::string> channels_;
  std::optional<std::string> channel_;
  bool has_moved_ = false;
  Stillness stillness_;
};

}  // namespace

std::unique_ptr<ScanSource> open_ndtiff_folder(const Path& folder, const SourceChoices& choices) {
  return std::make_unique<NdTiffSource>(folder, choices);
}

}  // namespace scanstain
