#include "io/sources/scan_source.h"

#include "common/json.h"
#include "io/slide_choices.h"

namespace scanstain {

namespace fs = std::filesystem;

namespace {

bool has_file(const Path& folder, const char* name) {
  std::error_code absent;
  return fs::exists(folder / name, absent);
}

bool is_squid_folder(const Path& path) { return has_file(path, "acquisition parameters.json"); }

}  // namespace

bool is_scan_folder(const Path& path) { return is_squid_folder(path) || has_file(path, "NDTiff.index"); }

std::unique_ptr<ScanSource> open_scan_source(const Path& path, const SourceChoices& choices, int place) {
  if (is_scan_folder(path)) return (is_squid_folder(path) ? open_squid_folder : open_ndtiff_folder)(path, choices);
  std::error_code absent;
  const bool awaits_its_index = path.filename().string().contains("NDTiffStack");
  if (!has_slide_name(path) || awaits_its_index || !fs::is_regular_file(path, absent)) return nullptr;
  return open_scene_source(path, place, choices);
}

std::string source_signature(const Path& path) {
  std::error_code absent;
  const auto changed = [&](const Path& folder) {
    return fs::last_write_time(folder, absent).time_since_epoch().count();
  };
  if (!fs::is_directory(path, absent)) return file_signature(path);
  return text(file_signature(path / "NDTiff.index"), changed(path), ' ', changed(path / "0"));
}

bool Stillness::observe(const std::string& signature, Seconds quiet_time) {
  const auto now = std::chrono::steady_clock::now();
  if (!signature.empty() && signature == signature_) return now - since_ >= quiet_time;
  signature_ = signature;
  since_ = now;
  return false;
}

std::string scan_key(const Path& path, const std::string& identity) {
  return text(std::hex, fnv1a(fs::weakly_canonical(path).string()), '-', fnv1a(identity));
}

std::optional<std::string> pick_nuclear_channel(const std::vector<std::string>& names, const std::string& wanted,
                                                bool has_seen_all) {
  if (names.empty() || !has_seen_all) return std::nullopt;
  SlideInfo info;
  info.channel_names = names;
  // Microscopes often name a channel after its light, and 405 nm excites Hoechst.
  const auto is_violet = [](const std::string& name) { return name.contains("405"); };
  try {
    return names[choose_nuclear_channel(info, wanted)];
  } catch (const Error&) {
    if (!wanted.empty() || std::count_if(names.begin(), names.end(), is_violet) != 1) throw;
    return *std::find_if(names.begin(), names.end(), is_violet);
  }
}

std::vector<Rect> cut_into_frames(const Rect& bounds, int width, int height, double overlap) {
  width = std::min(width, bounds.width);
  height = std::min(height, bounds.height);
  const auto starts = [&](int length, int side) {
    const int steps = ceil_div(length - side, std::max(1, round_int(side * (1 - overlap))));
    std::vector<int> found{0};
    for (int64_t step = 1; step <= steps; ++step) found.push_back(static_cast<int>(step * (length - side) / steps));
    return found;
  };
  const std::vector<int> lefts = starts(bounds.width, width), tops = starts(bounds.height, height);
  if (lefts.size() * tops.size() > kMostFrames)
    throw Error("that would be more than ", kMostFrames, " frames; make them larger");
  std::vector<Rect> frames;
  for (const int top : tops)
    for (const int left : lefts) frames.push_back({bounds.x + left, bounds.y + top, width, height});
  return frames;
}

wire::Field field_at(int index, const Rect& rect, double pixel_size_um) {
  wire::Field field;
  field.set_index(index);
  field.set_x_um((rect.x + rect.width / 2.0) * pixel_size_um);
  field.set_y_um((rect.y + rect.height / 2.0) * pixel_size_um);
  field.set_width(rect.width);
  field.set_height(rect.height);
  return field;
}

wire::Begin describe_slide(const SlideInfo& info, int channel, double pixel_size_um) {
  wire::Begin begin;
  begin.set_pixel_size_um(pixel_size_um);
  begin.set_bit_depth(info.bits);
  begin.set_channel_name(valid_utf8(info.channel_names[channel]));
  begin.set_synthetic(info.synthetic);
  for (const std::string& notice : info.notices) begin.add_notices(valid_utf8(notice));
  return begin;
}

}  // namespace scanstain
