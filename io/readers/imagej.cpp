#include "io/readers/imagej.h"

#include <boost/locale/encoding_utf.hpp>

#include "io/byte_reader.h"
#include "io/readers/metadata.h"
#include "io/readers/tiff_plane.h"
#include "io/slide_choices.h"

namespace scanstain {
namespace {

constexpr uint32_t kSizesTag = 50838, kMetadataTag = 50839;

/// The value of a "key=value" line; empty if there is none.
std::string value_of(std::string_view description, const std::string& key) {
  const size_t line = description.find('\n' + key + '=');
  if (line == std::string_view::npos) return {};
  description.remove_prefix(line + key.size() + 2);
  return std::string(description.substr(0, description.find_first_of("\r\n")));
}

std::string first_line(ByteReader utf16) {
  constexpr size_t kMostLetters = 80;
  std::u16string letters;
  while (utf16.rest().size() >= 2 && letters.size() < kMostLetters) letters += utf16.number<char16_t>();
  return boost::locale::conv::utf_to_utf<char>(letters.substr(0, letters.find(u'\n')));
}

/// The first pages' labels. The metadata is a header, which lists kinds of entries and how many each has, and then the
/// entries; the other tag has all of their sizes.
std::vector<std::string> read_labels(const TiffFile& tiff, const TiffDirectory& first) {
  constexpr uint32_t kMagic = 0x494A494A, kLabels = 0x6C61626C;
  ByteReader sizes(first.array(kSizesTag, TIFF_LONG)), entries(first.array(kMetadataTag, TIFF_BYTE));
  if (sizes.rest().empty() || entries.rest().empty()) return {};
  const auto next = [&] { return ByteReader(entries.take(sizes.number<uint32_t>()), tiff.byte_order); };
  ByteReader header = next();
  std::vector<std::string> labels;
  for (const bool is_known = header.number<uint32_t>() == kMagic; is_known && header.rest().size() >= 8;) {
    const auto kind = header.number<uint32_t>();
    for (auto count = header.number<uint32_t>(); count > 0; --count)
      if (const ByteReader entry = next(); kind == kLabels && labels.size() < kMaxChannels)
        labels.push_back(first_line(entry));
  }
  return labels;
}

}  // namespace

StoredScene describe_imagej(const std::shared_ptr<const TiffFile>& tiff, const TiffDirectory& first) {
  const std::string_view description = first.description();
  const auto count = [&](const char* key) {
    return static_cast<int>(std::clamp(std::strtol(value_of(description, key).c_str(), nullptr, 10), 1L, 1L << 30));
  };
  StoredScene scene{describe_page(first), count("channels"), count("slices"), count("frames")};
  const int images = count("images");
  if (1.0 * scene.stored_channels * scene.focal_planes * scene.time_points != images) {
    // Micro-Manager gives no count of images, and some writers count a colour page's samples as channels.
    if (images > 1) std::tie(scene.stored_channels, scene.focal_planes, scene.time_points) = std::tuple(1, images, 1);
    if (images == 1 && !tiff->directory_offset(1)) scene.stored_channels = scene.focal_planes = scene.time_points = 1;
  }

  std::vector<std::string> labels = read_labels(*tiff, first);
  // "Images to Stack" makes slices of channels, and labels them with their files' names.
  if (scene.stored_channels == 1 && scene.time_points == 1 && std::ssize(labels) == scene.focal_planes &&
      std::count_if(labels.begin(), labels.end(), is_nuclear_name) == 1)
    std::swap(scene.stored_channels, scene.focal_planes);
  if (std::ssize(labels) >= scene.stored_channels && (scene.stored_channels > 1 || labels.size() == 1))
    scene.info.channel_names = {labels.begin(), labels.begin() + scene.stored_channels};

  const std::string unit = value_of(description, "unit"), other_unit = value_of(description, "yunit");
  const auto size_um = [&](uint32_t tag, const std::string& name, std::optional<double> otherwise) {
    const auto unit_um = micrometres_in(name);
    const auto pixels = first.field<float>(tag);
    return unit_um && *unit_um < 1e4 && pixels > 0 ? std::optional(*unit_um / pixels) : otherwise;
  };
  scene.info.pixel_size_um = size_um(TIFFTAG_XRESOLUTION, unit, scene.info.pixel_size_um);
  scene.info.pixel_height_um =
      size_um(TIFFTAG_YRESOLUTION, other_unit.empty() ? unit : other_unit, scene.info.pixel_height_um);

  // Past 4 GB, ImageJ writes one directory and then all the pixels.
  const bool has_one_page = !tiff->directory_offset(1);
  scene.plane = [tiff, has_one_page, channels = scene.stored_channels, focuses = scene.focal_planes](int c, int z,
                                                                                                     int t) {
    const int page = (t * focuses + z) * channels + c;
    return open_tiff_plane(tiff, tiff->needed_offset(has_one_page ? 0 : page), has_one_page ? page : 0);
  };
  return scene;
}

}  // namespace scanstain
