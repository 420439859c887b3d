#include "io/patch_folder.h"

#include <strings.h>

#include "common/json.h"
#include "io/codecs/codecs.h"
#include "io/readers/slide_file.h"
#include "io/text_lines.h"

namespace scanstain {
namespace {

constexpr size_t kMostIndexBytes = 1 << 30, kMostDescriptionBytes = 1 << 20, kMostPictureBytes = 128 << 20;
constexpr int kLargestSidePx = 4096;
constexpr std::array kStainChannels{"H3342", "Cy3", "Cy5"}, kMaskChannels{"Hoechst", "CD3", "CD8"};

void check_picture(bool has_8_bits, int width, int height) {
  if (!has_8_bits || std::max(width, height) > kLargestSidePx)
    throw Error("a patch must have 8 bits, not 16 bits, and at most ", kLargestSidePx, " pixels a side");
}

/// In memory, and with a palette's indices: they are the intensities or the labels.
Image16 read_png(const Path& path) {
  const std::string bytes = read_small_file(path, kMostPictureBytes);
  const std::unique_ptr<RowDecoder> png = open_png(memory_file(bytes), true);
  check_picture(png->format.type == SampleType::kUint8, png->width, png->height);
  Image16 image({0, 0, png->width, png->height});
  png->read_all({image.rect, png->format}).paste_into(std::span(&image, 1), 0);
  return image;
}

bool has_value(const Json& object, const char* key, const char* wanted) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() && strcasecmp(found->get<std::string>().c_str(), wanted) == 0;
}

}  // namespace

Image16 PatchEntry::read(const std::string& picture) const {
  const Path path = description.parent_path() / picture;
  if (strcasecmp(path.extension().c_str(), ".png") == 0) return reading(path, [&] { return read_png(path); });
  const auto tiff = open_slide(path);
  const SlideInfo& info = tiff->info();
  reading(path, [&] { check_picture(info.bits == 8, info.width, info.height); });
  return tiff->read(0, info.bounds());
}

std::optional<Path> find_patch_folder(const Path& path, const char* subset) {
  std::error_code absent;
  for (const Path& folder : {path, path / subset})
    if (std::filesystem::exists(folder / "index.txt", absent)) return folder;
  return std::nullopt;
}

std::vector<Path> list_patches(const Path& folder) {
  std::vector<Path> descriptions;
  for (const std::string& line : read_lines(folder / "index.txt", kMostIndexBytes))
    if (const size_t first = line.find_first_not_of(" \t"); first != std::string::npos)
      descriptions.push_back(folder / line.substr(first, line.find_last_not_of(" \t") + 1 - first));
  if (descriptions.empty()) throw Error((folder / "index.txt").string(), " lists no patches");
  return descriptions;
}

PatchEntry read_patch_entry(const Path& description) {
  const std::string bytes = read_small_file(description, kMostDescriptionBytes);
  try {
    const Json patch = parse_json(bytes);
    PatchEntry entry{description, description.parent_path().filename(), patch.at("x"), patch.at("y")};
    const auto find = [&](const char* channel, const char* mode) {
      for (const Json& image : patch.at("images")) {
        if (!has_value(image, "channel", channel) || !has_value(image, "mode", mode)) continue;
        if (has_value(image, "mode", "mask") && !has_value(image, "mask_type", "cells")) continue;
        auto file = image.at("file").get<std::string>();
        if (!std::filesystem::is_regular_file(description.parent_path() / file))
          throw Error("its picture ", file, " is missing");
        return file;
      }
      throw Error("it names no image with the channel ", channel, " and the mode ", mode);
    };
    for (size_t i = 0; i < entry.stains.size(); ++i) {
      entry.stains[i] = find(kStainChannels[i], "raw");
      entry.masks[i] = find(kMaskChannels[i], "mask");
    }
    return entry;
  } catch (const std::exception& error) {
    throw Error("cannot use the patch ", description.string(), ": ", error.what());
  }
}

}  // namespace scanstain
