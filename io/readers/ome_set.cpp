#include "io/readers/ome_set.h"

#include <utility>

#include "common/letter_case.h"
#include "io/byte_reader.h"
#include "io/readers/tiff_plane.h"

namespace scanstain {

Path beside(const Path& file, std::string name) {
  std::replace(name.begin(), name.end(), '\\', '/');
  const Path given = Path(name).lexically_normal();
  const bool leaves = given.is_absolute() || name.starts_with("..") || name.find(':') == 1 ||
                      std::count(given.begin(), given.end(), "..") > 0;
  return file.parent_path() / (leaves ? given.filename() : given);
}

bool is_companion(const Path& path) {
  const std::string extension = lower_case(path.extension());
  return extension == ".ome" || extension == ".xml";
}

bool is_there(const Path& path) {
  std::error_code absent;
  return std::filesystem::exists(path, absent);
}

int size_of(const pugi::xml_node& pixels, char axis) { return pixels.attribute(text("Size", axis).c_str()).as_int(1); }

OmeSet::OmeSet(Path path, std::string_view xml) : path_(std::move(path)) {
  load_xml(document_, xml);
  if (root().empty()) throw Error("it is not a TIFF, CZI, PNG or JPEG file, nor OME-XML");
  std::set<std::string_view> identities;
  for (const pugi::xml_node& image : children(root(), "Image")) {
    for (const pugi::xml_node& entry : children(child(image, "Pixels"), "TiffData")) {
      const pugi::xml_node uuid = child(entry, "UUID");
      identities.insert(*uuid.child_value() != 0 ? uuid.child_value() : uuid.attribute("FileName").value());
    }
  }
  is_single_tiff_ = identities.size() <= 1 && !is_companion(path_);
}

Path OmeSet::file_of(const pugi::xml_node& tiff_data) const {
  const pugi::xml_node uuid = child(tiff_data, "UUID");
  const std::string_view identity = uuid.child_value();
  if (!identity.empty() && identity == part_uuid) return part_path;
  if (is_single_tiff_ || uuid.empty() || (!identity.empty() && identity == root().attribute("UUID").value()))
    return path_;
  return beside(path_, uuid.attribute("FileName").as_string("(unnamed)"));
}

std::shared_ptr<const Plane> OmeSet::plane(const Path& file, int64_t directory, int level) try {
  const std::shared_ptr<const TiffFile> tiff = open(file);
  uint64_t offset = tiff->needed_offset(directory);
  if (level > 0) {
    const TiffDirectory full_size(*tiff, offset);
    ByteReader levels(full_size.array(TIFFTAG_SUBIFD, TIFF_IFD8));
    for (int i = 0; i < level; ++i) offset = levels.number<uint64_t>();
  }
  return open_tiff_plane(tiff, offset);
} catch (const Error& error) {
  if (file == path_) throw;
  throw Error("it is one of several files, and ", file.filename().string(),
              is_there(file) ? text(" cannot be used: ", error.what()) : " is missing; keep them in one folder");
}

std::shared_ptr<const TiffFile> OmeSet::open(const Path& file) {
  const std::lock_guard lock(mutex_);
  if (last_path_ != file) last_ = std::make_shared<TiffFile>(std::make_shared<File>(file, File::Mode::kRead));
  last_path_ = file;
  return last_;
}

PlaneTable::PlaneTable(const OmeSet& set, const pugi::xml_node& pixels, int stored_channels, int64_t first_directory)
    : sizes_{{'C', stored_channels}, {'Z', size_of(pixels, 'Z')}, {'T', size_of(pixels, 'T')}} {
  for (const char axis : std::string_view(pixels.attribute("DimensionOrder").as_string("XYCZT"))) {
    if (!sizes_.contains(axis) || strides_.contains(axis)) continue;
    if (sizes_[axis] < 1 || planes_ * sizes_[axis] > kMaxPlanes)
      throw Error("its OME-XML claims no planes, or more than ", kMaxPlanes);
    strides_[axis] = std::exchange(planes_, planes_ * sizes_[axis]);
  }
  if (strides_.size() != 3) throw Error("its OME-XML has an invalid DimensionOrder");
  const std::vector<pugi::xml_node> entries = children(pixels, "TiffData");
  if (entries.empty()) runs_[0] = {set.file_of({}), first_directory, planes_};
  for (const pugi::xml_node& entry : entries) {
    const int c = entry.attribute("FirstC").as_int(), z = entry.attribute("FirstZ").as_int();
    const int t = entry.attribute("FirstT").as_int();
    const pugi::xml_attribute directory = entry.attribute("IFD");
    const int count =
        entry.attribute("PlaneCount").as_int(entry.attribute("NumPlanes").as_int(directory.empty() ? kMaxPlanes : 1));
    if (std::min({c, z, t}) < 0 || c >= sizes_['C'] || z >= sizes_['Z'] || t >= sizes_['T'] || count < 1) continue;
    runs_[number(c, z, t)] = {set.file_of(entry), directory.as_int(), count};
  }
}

std::optional<PlaneTable::Run> PlaneTable::find(int c, int z, int t) const {
  const int64_t wanted = number(c, z, t);
  auto run = runs_.upper_bound(wanted);
  if (run == runs_.begin() || wanted - (--run)->first >= run->second.planes) return std::nullopt;
  return Run{run->second.file, run->second.directory + wanted - run->first, 1};
}

std::vector<int> PlaneTable::places(char axis, const Path& file) const {
  std::set<int> found;
  for (int place = 0; file.empty() && place < sizes_.at(axis); ++place) found.insert(place);
  for (auto run = runs_.begin(); run != runs_.end(); ++run) {
    if (run->second.file != file) continue;
    const auto next = std::next(run);
    const int64_t end = std::min(run->first + run->second.planes, next == runs_.end() ? planes_ : next->first);
    for (int64_t plane = run->first; plane < end; ++plane)
      found.insert(static_cast<int>(plane / strides_.at(axis) % sizes_.at(axis)));
  }
  return {found.begin(), found.end()};
}

}  // namespace scanstain
