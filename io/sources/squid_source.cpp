#include <map>
#include <regex>
#include <set>

#include "common/json.h"
#include "io/slide_choices.h"
#include "io/sources/scan_source.h"
#include "io/text_table.h"

namespace scanstain {
namespace {

namespace fs = std::filesystem;

/// Cephla's Squid: {region}_{fov}_{z}_{channel}.tiff in a folder for each time point, and coordinates.csv above it.
class SquidSource final : public ScanSource {
 public:
  SquidSource(Path folder, SourceChoices choices) : folder_(std::move(folder)), choices_(std::move(choices)) {}

  void poll() override {
    const Path images = first_time_point();
    if (images.empty() || is_finished) return;
    // Looked for before the listing, which then has every frame.
    const bool is_done = fs::exists(folder_ / ".done") || fs::exists(images / ".done");
    if (plan_.empty()) read_plan();
    for (const fs::directory_entry& entry : fs::directory_iterator(images))
      if (!listed_.contains(entry.path().filename())) note_file(entry.path());
    if (!channel_) {
      const std::set<std::string> names = channel_names();
      channel_ =
          pick_nuclear_channel({names.begin(), names.end()}, choices_.channel, is_done || positions_seen_.size() > 1);
    }
    std::string signatures = "done ";
    for (auto file = waiting_.begin(); channel_ && file != waiting_.end();) {
      if (file->second.channel != *channel_ || take(file->first, file->second, is_done))
        file = waiting_.erase(file);
      else
        signatures += file_signature(file++->first);
    }
    // A copy may bring the marker before the frames. Frames that then stay unreadable or absent are missing.
    const bool is_still = stillness_.observe(is_done ? signatures + text(listed_.size()) : "", choices_.quiet_time);
    if (is_still && frames.empty()) throw Error("it has no readable TIFF frames that coordinates.csv lists");
    is_finished = is_still || (is_done && frames.size() == plan_.size());
  }

  Image16 read(int index, const Rect& part) const override {
    const auto slide = open_slide(paths_.at(index));
    if (!slide->info().bounds().contains(part)) throw Error(paths_.at(index).string(), " has changed");
    return slide->read(0, part);
  }

 private:
  struct Waiting {
    int index;
    std::string channel;
    Stillness stillness;
  };

  Path first_time_point() const {
    Path first;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      const std::string name = entry.path().filename();
      if (entry.is_directory() && name.find_first_not_of('0') == std::string::npos) first = entry;
    }
    return first;
  }

  void read_plan() {
    const Path parameters = folder_ / "acquisition parameters.json";
    SlideInfo stated;
    try {
      const Json settings = parse_json(read_small_file(parameters, 1 << 20));
      planes_ = settings.value("Nz", 1);
      time_points_ = settings.value("Nt", 1);
      if (!choices_.pixel_size_um) {
        const Json& objective = settings.at("objective");
        const double tube_mm = settings.at("tube_lens_mm");
        stated.pixel_size_um = settings.at("sensor_pixel_size_um").get<double>() *
                               objective.value("tube_lens_f_mm", tube_mm) / tube_mm /
                               objective.at("magnification").get<double>();
      }
    } catch (const Json::exception& error) {
      throw Error("cannot take the pixel size from ", parameters.string(), " (", error.what(), "); give --pixel-size");
    }
    pixel_size_um_ = choose_pixel_size_um(stated, choices_.pixel_size_um);
    const TextTable table(folder_ / "coordinates.csv", {"region", "x (mm)", "y (mm)"});
    std::vector<wire::Field> plan(table.row_count());
    regions_.clear();
    for (int row = 0; row < table.row_count(); ++row) {
      plan[row].set_index(row);
      plan[row].set_scene(valid_utf8(table.cell(row, 0)));
      plan[row].set_x_um(1000 * table.number(row, 1));
      plan[row].set_y_um(1000 * table.number(row, 2));
      regions_[table.cell(row, 0)].push_back(row);
    }
    plan_ = std::move(plan);
  }

  void note_file(const Path& path) {
    static const std::regex kAfterRegion(R"(_(\d{1,6})_(\d{1,6})_(.+)\.tiff?)", std::regex::icase);
    const std::string name = path.filename();
    // A region's name may have underscores and digits; the longest that fits is tried first.
    for (auto region = regions_.rbegin(); region != regions_.rend(); ++region) {
      std::smatch parts;
      if (!name.starts_with(region->first) ||
          !std::regex_match(name.begin() + std::ssize(region->first), name.end(), parts, kAfterRegion))
        continue;
      const size_t field = std::stoul(parts[1]);
      if (field >= region->second.size()) throw Error(name, " has no row in coordinates.csv");
      positions_seen_.insert(region->second[field]);
      if (std::stoi(parts[2]) == planes_ / 2) waiting_[path] = {region->second[field], parts[3]};
      listed_.insert(name);
      return;
    }
    static const std::regex kAnyFrame(R"([^.].*_\d+_\d+_.+\.tiff?)", std::regex::icase);
    if (std::regex_match(name, kAnyFrame)) throw Error("the region of ", name, " is not in coordinates.csv");
    listed_.insert(name);
  }

  std::set<std::string> channel_names() const {
    std::set<std::string> names;
    for (const auto& [path, file] : waiting_) names.insert(file.channel);
    return names;
  }

  /// Squid writes straight to the final name, and a network share may set a file's size before its contents.
  bool take(const Path& path, Waiting& file, bool is_done) {
    if (!file.stillness.observe(file_signature(path), Seconds(0))) return false;
    SlideInfo info;
    try {
      const auto slide = open_slide(path);
      info = slide->info();
      const std::vector<uint16_t> last_row = slide->read(0, {0, info.height - 1, info.width, 1}).pixels;
      if (!is_done && std::count(last_row.begin(), last_row.end(), 0) == info.width) return false;
    } catch (const Error&) {
      return false;
    }
    if (!description) describe(info);
    if (!paths_.try_emplace(file.index, path).second) return true;
    frames.push_back(plan_[file.index]);
    frames.back().set_width(info.width);
    frames.back().set_height(info.height);
    return true;
  }

  void describe(SlideInfo first) {
    first.channel_names = {*channel_};
    if (planes_ > 1) first.notices.push_back(text("Of ", planes_, " focal planes, the middle one was used."));
    if (time_points_ > 1) first.notices.push_back(text("Of ", time_points_, " time points, the first was used."));
    description = describe_slide(first, 0, pixel_size_um_);
    description->set_scan_key(scan_key(folder_, file_signature(folder_ / "acquisition parameters.json") +
                                                    file_signature(folder_ / "coordinates.csv")));
    for (wire::Field field : plan_) {
      field.set_width(first.width);
      field.set_height(first.height);
      *description->add_plan() = field;
    }
  }

  Path folder_;
  SourceChoices choices_;
  double pixel_size_um_ = 0;
  int planes_ = 1, time_points_ = 1;
  std::vector<wire::Field> plan_;
  std::map<std::string, std::vector<int>> regions_;  // their rows of the plan
  std::set<std::string> listed_;
  std::set<int> positions_seen_;
  std::map<Path, Waiting> waiting_;
  std::optional<std::string> channel_;
  std::map<int, Path> paths_;
  Stillness stillness_;
};

}  // namespace

std::unique_ptr<ScanSource> open_squid_folder(const Path& folder, const SourceChoices& choices) {
  return std::make_unique<SquidSource>(folder, choices);
}

}  // namespace scanstain
