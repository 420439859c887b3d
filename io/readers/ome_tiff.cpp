#include "io/readers/ome_tiff.h"

#include <regex>

#include "io/ome_xml.h"
#include "io/readers/ome_set.h"

namespace scanstain {
namespace {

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
  const bool is_numbered = std::string_view(image.attribute("Name").value()).contains(" #");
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
  return description.find('<') < 16 && description.contains("openmicroscopy.org/") && description.contains("OME");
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
