// Scenes and planes from a CZI's full-size subblocks. The pyramid's are left out.
#include <map>
#include <numeric>
#include <set>

#include "io/readers/czi_segments.h"
#include "io/readers/metadata.h"

namespace scanstain {
namespace {

/// Subblocks at their places, with 0 between them.
class MosaicPlane final : public Plane {
 public:
  MosaicPlane(SharedFile file, std::vector<CziSubblock> subblocks, const Rect& scene)
      : file_(std::move(file)), subblocks_(std::move(subblocks)), by_top_(subblocks_.size()) {
    bounds = scene.moved(-scene.x, -scene.y);
    format = subblocks_.front().format();
    std::stable_sort(subblocks_.begin(), subblocks_.end(),
                     [](const CziSubblock& a, const CziSubblock& b) { return a.mosaic_index < b.mosaic_index; });
    for (CziSubblock& subblock : subblocks_) {
      if (subblock.pixel_type != subblocks_.front().pixel_type) throw Error("a channel mixes pixel types");
      subblock.rect = subblock.rect.moved(-scene.x, -scene.y);
      Pixels::check_size(subblock.rect.width, subblock.rect.height, format);
      piece_width = std::max(piece_width, subblock.rect.width);
      piece_height = std::max(piece_height, subblock.rect.height);
    }
    std::iota(by_top_.begin(), by_top_.end(), 0);
    std::sort(by_top_.begin(), by_top_.end(), [&](int a, int b) { return top(a) < top(b); });
  }

  std::vector<Piece> pieces(const Rect& region) const override {
    constexpr size_t kDeepestPile = 64;
    std::vector<Piece> found;
    size_t covered = 0;
    for (auto next = std::partition_point(by_top_.begin(), by_top_.end(),
                                          [&](int index) { return top(index) + piece_height <= region.y; });
         next != by_top_.end() && top(*next) < region.bottom(); ++next) {
      const size_t shared = subblocks_[*next].rect.intersection(region).area();
      if (shared > 0) found.push_back({*next, subblocks_[*next].rect});
      if ((covered += shared) > kDeepestPile * region.area())
        throw Error("more than ", kDeepestPile, " of its subblocks lie on top of each other");
    }
    std::sort(found.begin(), found.end(), [](const Piece& a, const Piece& b) { return a.index < b.index; });
    return found;
  }

  Pixels decode(const Piece& piece, int) const override {
    return decode_czi_subblock(*file_, subblocks_[piece.index], piece.rect);
  }

 private:
  int top(int index) const { return subblocks_[index].rect.y; }

  const SharedFile file_;
  std::vector<CziSubblock> subblocks_;  // from the bottom up
  std::vector<int> by_top_;
};

struct CziMetadata {
  SlideInfo info;  // with every channel of the file
  std::map<int, std::string> scene_names;
};

/// ZEN names channels twice, for the image and for display, and other writers fill in only one of the two.
CziMetadata read_metadata(const std::string& xml) {
  CziMetadata found;
  if (xml.empty()) return found;
  pugi::xml_document document;
  load_xml(document, xml);
  const pugi::xml_node root = document.document_element().child("Metadata");
  const auto scale = [&](const char* axis) {
    const pugi::xml_node items = root.first_element_by_path("Scaling/Items");
    return length_um(items.find_child_by_attribute("Distance", "Id", axis).child_value("Value"), "m");
  };
  SlideInfo& info = found.info;
  info.pixel_size_um = scale("X");
  info.pixel_height_um = scale("Y");
  const pugi::xml_node dimensions = root.first_element_by_path("Information/Image/Dimensions");
  const std::vector<pugi::xml_node> described = children(dimensions.child("Channels"), "Channel");
  const pugi::xml_node display = root.first_element_by_path("DisplaySetting/Channels");
  const std::vector<pugi::xml_node> shown = children(display, "Channel");
  for (size_t i = 0; i < std::min<size_t>(std::max(described.size(), shown.size()), kMaxChannels); ++i) {
    const pugi::xml_node first = i < described.size() ? described[i] : pugi::xml_node();
    pugi::xml_node second = display.find_child_by_attribute("Channel", "Id", first.attribute("Id").as_string("?"));
    if (second.empty() && i < shown.size()) second = shown[i];
    const auto either = [](const char* one, const char* other) { return *one != 0 ? one : other; };
    info.channel_names.emplace_back(either(first.attribute("Name").value(),
                                           either(second.attribute("Name").value(), second.child_value("ShortName"))));
    info.channel_aliases.emplace_back(either(first.child_value("Fluor"), second.child_value("DyeName")));
  }
  for (const pugi::xml_node& scene : dimensions.first_element_by_path("S/Scenes").children("Scene"))
    found.scene_names[scene.attribute("Index").as_int()] = scene.attribute("Name").value();
  return found;
}

std::vector<int> places_on(const std::vector<CziSubblock>& subblocks, int CziSubblock::* axis) {
  std::set<int> places;
  for (const CziSubblock& subblock : subblocks) places.insert(subblock.*axis);
  return {places.begin(), places.end()};
}

/// `file_channels` are the values of C in the whole file.
StoredScene describe(const SharedFile& file, std::vector<CziSubblock> subblocks, const Rect& bounds,
                     const SlideInfo& whole, const std::vector<int>& file_channels) {
  StoredScene scene{.info = {.width = bounds.width,
                             .height = bounds.height,
                             .pixel_size_um = whole.pixel_size_um,
                             .pixel_height_um = whole.pixel_height_um},
                    .origin_px = {bounds.x, bounds.y}};
  std::map<int, decltype(CziSubblock::variant)> first_variants;  // for each channel
  for (const CziSubblock& subblock : subblocks) {
    auto& first = first_variants.try_emplace(subblock.channel, subblock.variant).first->second;
    first = std::min(first, subblock.variant);
  }
  if (std::erase_if(subblocks, [&](const CziSubblock& one) { return one.variant != first_variants[one.channel]; }) > 0)
    scene.info.notices.emplace_back("The file has several phases, views or blocks; only the first is read.");

  const std::vector<int> channels = places_on(subblocks, &CziSubblock::channel);
  const std::vector<int> focuses = places_on(subblocks, &CziSubblock::z), times = places_on(subblocks, &CziSubblock::t);
  scene.stored_channels = static_cast<int>(channels.size());
  scene.focal_planes = static_cast<int>(focuses.size());
  scene.time_points = static_cast<int>(times.size());
  for (const int channel : channels) {
    // A subset of another file keeps its numbers, but may describe only the channels that it has.
    const size_t described =
        whole.channel_names.size() == file_channels.size()
            ? std::lower_bound(file_channels.begin(), file_channels.end(), channel) - file_channels.begin()
            : channel;
    const bool is_named = described < whole.channel_names.size();
    scene.info.channel_names.push_back(is_named ? whole.channel_names[described] : "");
    scene.info.channel_aliases.push_back(is_named ? whole.channel_aliases[described] : "");
  }
  const auto planes = std::make_shared<std::map<std::array<int, 3>, std::vector<CziSubblock>>>();
  for (const CziSubblock& one : subblocks) (*planes)[{one.channel, one.z, one.t}].push_back(one);
  scene.plane = [=](int c, int z, int t) -> std::shared_ptr<const Plane> {
    const auto found = planes->find({channels.at(c), focuses.at(z), times.at(t)});
    return found == planes->end() ? nullptr : std::make_shared<MosaicPlane>(file, found->second, bounds);
  };
  return scene;
}

}  // namespace

SlideFile open_czi(const SharedFile& file) {
  CziContents contents = read_czi_contents(*file);
  std::erase_if(contents.subblocks, [](const CziSubblock& one) { return !one.is_full_size || one.rect.empty(); });
  if (contents.subblocks.empty()) throw Error("it has no pixels at full resolution; export it as OME-TIFF");
  const auto metadata = std::make_shared<CziMetadata>(read_metadata(contents.xml));
  const auto channels = std::make_shared<std::vector<int>>(places_on(contents.subblocks, &CziSubblock::channel));
  std::map<int, std::vector<CziSubblock>> scenes;
  for (const CziSubblock& subblock : contents.subblocks) scenes[subblock.scene].push_back(subblock);
  if (scenes.size() > kMaxScenes) throw Error("it has more than the limit of ", kMaxScenes, " scenes");

  SlideFile slide{"CZI"};
  for (auto& [number, subblocks] : scenes) {
    Rect bounds;
    for (const CziSubblock& subblock : subblocks) bounds = bounds.joined(subblock.rect);
    slide.scenes.push_back({metadata->scene_names[number], bounds.width, bounds.height,
                            [=, own = std::make_shared<std::vector<CziSubblock>>(std::move(subblocks))] {
                              return describe(file, *own, bounds, metadata->info, *channels);
                            }});
  }
  return slide;
}

}  // namespace scanstain
