#include "io/readers/ome_tiff.h"

#include <map>
#include <regex>
#include <utility>

#include "common/letter_case.h"
#include "io/byte_reader.h"
#include "io/ome_xml.h"
#include "io/readers/metadata.h"
#include "io/readers/tiff_plane.h"

namespace scanstain {
namespace {

namespace fs = std::filesystem;

/// A name from the metadata stays within the folder of the file that gives it.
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
  return fs::exists(path, absent);
}

/// The XML of a set of files, and those of them that are open.
class OmeSet {
 public:
  OmeSet(Path path, std::string_view xml) : path_(std::move(path)) {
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

  pugi::xml_node root() const { return child(document_, "OME"); }

  /// A file knows itself by its UUID, so it may have been renamed.
  Path file_of(const pugi::xml_node& tiff_data) const {
    const pugi::xml_node uuid = child(tiff_data, "UUID");
    const std::string_view identity = uuid.child_value();
    if (!identity.empty() && identity == part_uuid) return part_path;
    if (is_single_tiff_ || uuid.empty() || (!identity.empty() && identity == root().attribute("UUID").value()))
      return path_;
    return beside(path_, uuid.attribute("FileName").as_string("(unnamed)"));
  }

  std::shared_ptr<const Plane> plane(const Path& file, int64_t directory, int level) try {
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

  Path part_path;  // if the set was reached through a part with no metadata of its own
  std::string part_uuid;

 private:
  std::shared_ptr<const TiffFile> open(const Path& file) {
    const std::lock_guard lock(mutex_);
    if (last_path_ != file) last_ = std::make_shared<TiffFile>(std::make_shared<File>(file, File::Mode::kRead));
    last_path_ = file;
    return last_;
  }

  const Path path_;
  pugi::xml_document document_;
  bool is_single_tiff_;
  std::mutex mutex_;
  Path last_path_;
  std::shared_ptr<const TiffFile> last_;
};

int size_of(const pugi::xml_node& pixels, char axis) { return pixels.attribute(text("Size", axis).c_str()).as_int(1); }

/// Where each plane of an image is, from its TiffData elements.
class PlaneTable {
 public:
  struct Run {
    Path file;
    int64_t directory, planes;
  };

  /// With no elements, the planes follow each other from `first_directory`.
  PlaneTable(const OmeSet& set, const pugi::xml_node& pixels, int stored_channels, int64_t first_directory)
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

  /// The file and directory of one plane.
  std::optional<Run> find(int c, int z, int t) const {
    const int64_t wanted = number(c, z, t);
    auto run = runs_.upper_bound(wanted);
    if (run == runs_.begin() || wanted - (--run)->first >= run->second.planes) return std::nullopt;
    return Run{run->second.file, run->second.directory + wanted - run->first, 1};
  }

  /// The places on an axis at which `file` has a plane, or all if it is empty.
  std::vector<int> places(char axis, const Path& file) const {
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

 private:
  int64_t number(int c, int z, int t) const {
    return c * strides_.at('C') + z * strides_.at('Z') + t * strides_.at('T');
  }

  std::map<char, int> sizes_;
  std::map<char, int64_t> strides_;
  int64_t planes_ = 1;
  std::map<int64_t, Run> runs_;  // by their first plane
};

std::optional<double> physical_size_um(const pugi::xml_node& pixels, const std::string& attribute) {
  return length_um(pixels.attribute(attribute.c_str()).value(),
                   pixels.attribute((attribute + "Unit").c_str()).as_string("um"));
}

StoredScene describe(const std::shared_ptr<OmeSet>& set, const pugi::xml_node& image, int64_t first_directory,
                     int level) {
  const pugi::xml_node pixels = child(image, "Pixels");
  const int channels = size_of(pixels, 'C');
  if (channels < 1 || channels > kMaxChannels)
    throw Error("its OME-XML claims ", channels, " channels; the limit is ", kMaxChannels);
  checked_bounds(size_of(pixels, 'X'), size_of(pixels, 'Y'));
  // SizeC counts samples. Writers disagree on SamplesPerPixel, so the first plane decides.
  const pugi::xml_node first = child(pixels, "TiffData");
  if (first.empty() && !(child(pixels, "BinData").empty() && child(pixels, "MetadataOnly").empty()))
    throw Error("its pixels are not in TIFF pages; export it as OME-TIFF");
  const std::shared_ptr<const Plane> sample =
      set->plane(set->file_of(first), first.empty() ? first_directory : first.attribute("IFD").as_int(), level);
  if (level == 0 && sample->bounds != Rect{0, 0, size_of(pixels, 'X'), size_of(pixels, 'Y')})
    throw Error("its planes differ from its metadata in size");

  StoredScene scene{{.width = sample->bounds.width,
                     .height = sample->bounds.height,
                     .pixel_size_um = physical_size_um(pixels, "PhysicalSizeX"),
                     .pixel_height_um = physical_size_um(pixels, "PhysicalSizeY")},
                    ceil_div(channels, sample->format.samples)};
  scene.info.synthetic = std::string_view(child(image, "Description").child_value()).starts_with(kSyntheticMark);
  std::vector<pugi::xml_node> elements = children(pixels, "Channel");
  if (elements.empty()) elements = children(image, "LogicalChannel");  // before 2009
  for (const pugi::xml_node& element : elements) {
    scene.info.channel_names.emplace_back(element.attribute("Name").value());
    scene.info.channel_aliases.emplace_back(element.attribute("Fluor").value());
  }
  const auto table = std::make_shared<PlaneTable>(*set, pixels, scene.stored_channels, first_directory);
  const std::vector<int> focuses = table->places('Z', set->part_path), times = table->places('T', set->part_path);
  scene.focal_planes = static_cast<int>(focuses.size());
  scene.time_points = static_cast<int>(times.size());
  if (scene.focal_planes < size_of(pixels, 'Z') || scene.time_points < size_of(pixels, 'T'))
    scene.info.notices.push_back(text("The file is part of a stack, and only its own planes are read; for all, give ",
                                      set->file_of({}).filename().string(), '.'));
  scene.plane = [=](int channel, int z, int t) {
    const auto place = table->find(channel, focuses.at(z), times.at(t));
    return place ? set->plane(place->file, place->directory, level) : nullptr;
  };
  return scene;
}

/// Bio-Formats keeps a scanner's label and preview as images.
bool has_overview_name(const pugi::xml_node& image) {
  static const std::regex name(R"((^|- |\[)(label|macro|thumbnail|overview|preview)( image)?\]?$)", std::regex::icase);
  const std::string given = image.attribute("Name").value();
  return std::regex_search(given.substr(given.size() - std::min<size_t>(given.size(), 64)), name);
}

/// Unless it writes SubIFDs, it keeps a pyramid's levels as images too. They have no pixel size, one to match or, under
/// names such as "slide.czi #2", the full image's. Returns the pixel size that `image` has if it is such a level.
std::optional<double> size_as_level_um(const pugi::xml_node& image, const pugi::xml_node& previous,
                                       double previous_um) {
  const pugi::xml_node small = child(image, "Pixels"), large = child(previous, "Pixels");
  const auto stated_um = physical_size_um(small, "PhysicalSizeX");
  const bool is_numbered = std::string_view(image.attribute("Name").value()).find(" #") != std::string_view::npos;
  for (const double factor : {2, 3, 4}) {
    const bool has_its_size = std::abs(size_of(large, 'X') / factor - size_of(small, 'X')) < 1.5 &&
                              std::abs(size_of(large, 'Y') / factor - size_of(small, 'Y')) < 1.5;
    if (has_its_size && size_of(small, 'C') == size_of(large, 'C') &&
        (is_numbered || !stated_um || std::abs(*stated_um / (factor * previous_um) - 1) < 0.02))
      return factor * previous_um;
  }
  return std::nullopt;
}

SlideFile list_scenes(const std::shared_ptr<OmeSet>& set, const Path& main_file, int level) {
  const std::vector<pugi::xml_node> images = children(set->root(), "Image");
  if (images.size() > kMaxScenes) throw Error("it has more than the limit of ", kMaxScenes, " images");
  SlideFile slide{"OME-TIFF"};
  std::set<Path> all_files;
  int64_t first_directory = 0;
  std::optional<double> previous_um;
  for (size_t i = 0; i < images.size(); ++i) {
    const pugi::xml_node image = images[i], pixels = child(image, "Pixels");
    std::set<Path> files;
    for (const pugi::xml_node& entry : children(pixels, "TiffData")) files.insert(set->file_of(entry));
    all_files.insert(files.begin(), files.end());
    SceneEntry scene{image.attribute("Name").value(), size_of(pixels, 'X'), size_of(pixels, 'Y'),
                     [=] { return describe(set, image, first_directory, level); }};
    const auto level_um = previous_um ? size_as_level_um(image, images[i - 1], *previous_um) : std::nullopt;
    previous_um = level_um ? level_um : physical_size_um(pixels, "PhysicalSizeX");
    if (level_um || has_overview_name(image) || !child(pixels, "MetadataOnly").empty())
      scene.role = SceneEntry::Role::kOverview;
    else if (!files.empty() && std::none_of(files.begin(), files.end(), is_there))
      scene.role = SceneEntry::Role::kAbsent;
    if (set->part_path.empty() || files.contains(set->part_path)) slide.scenes.push_back(std::move(scene));
    const double samples = std::max(1, child(pixels, "Channel").attribute("SamplesPerPixel").as_int());
    first_directory += static_cast<int64_t>(std::clamp<double>(
        size_of(pixels, 'C') / samples * size_of(pixels, 'Z') * size_of(pixels, 'T'), 0, kMaxPlanes));
  }
  if (slide.scenes.empty()) throw Error("the OME-XML in ", main_file.filename().string(), " lists no image in it");
  if (slide.specimens().empty()) slide.scenes.front().role = SceneEntry::Role::kSpecimen;
  // Where every file has the XML, the first by name that is there stands for the set.
  if (is_companion(main_file) || !set->part_path.empty()) slide.files = {main_file};
  for (const bool wanted : {true, false})
    for (const Path& file : all_files)
      if (is_there(file) == wanted && (slide.files.empty() || file != slide.files.front())) slide.files.push_back(file);
  return slide;
}

std::string xml_of(const Path& path) {
  if (is_companion(path)) return read_small_file(path, kMaxXmlBytes);
  const TiffFile tiff(std::make_shared<File>(path, File::Mode::kRead));
  return std::string(TiffDirectory(tiff, tiff.needed_offset(0)).description());
}

}  // namespace

bool is_ome_xml(std::string_view description) {
  return description.find('<') < 16 && description.find("openmicroscopy.org/") != std::string_view::npos &&
         description.find("OME") != std::string_view::npos;
}

SlideFile open_ome_tiff(const Path& path, std::string_view xml, int level) {
  const auto own = std::make_shared<OmeSet>(path, xml);
  const pugi::xml_node pointer = child(own->root(), "BinaryOnly");
  if (pointer.empty()) return list_scenes(own, path, level);
  const Path main_file = beside(path, pointer.attribute("MetadataFile").value());
  if (!is_there(main_file)) return {.files = {main_file, path}};
  const auto set = reading(main_file, [&] { return std::make_shared<OmeSet>(main_file, xml_of(main_file)); });
  set->part_path = path;
  set->part_uuid = own->root().attribute("UUID").value();
  return list_scenes(set, main_file, level);
}

SlideFile open_ome_companion(const Path& path) { return open_ome_tiff(path, read_small_file(path, kMaxXmlBytes), 0); }

}  // namespace scanstain
