#include "tools/training/stained_set.h"

#include "common/error.h"
#include "common/letter_case.h"
#include "io/patch_folder.h"
#include "model/architectures.h"

namespace scanstain {

std::vector<Path> DataChoices::paths() const {
  std::vector<Path> all = slides;
  for (const std::vector<Path>& group : groups) all.insert(all.end(), group.begin(), group.end());
  if (all.empty()) throw Error("there are no images; name slides, or give --group");
  return all;
}

std::vector<Part> StainedSet::whole() const {
  std::vector<Part> parts;
  parts.reserve(members.size());
  for (const Member& member : members) parts.push_back({static_cast<int>(parts.size()), member.bounds});
  return parts;
}

void StainedSet::add_to_fingerprint(int image, int channel, const Image16& pixels) {
  const uint32_t seed = hashed_bits(hashed_bits(hashed_bits(image, channel), pixels.rect.x), pixels.rect.y);
  uint32_t sum = 0;  // a sum, so that the workers' order does not matter
  for (size_t i = 0; i < pixels.pixels.size(); ++i)
    sum += hashed_bits(seed + pixels.pixels[i], static_cast<uint32_t>(i));
  fingerprint += sum;
}

float nucleus_share(const ImageF& normalised, const Rect& rect) {
  constexpr float kNucleusLevel = 0.15F;
  int bright = 0;
  for_each_pixel(rect, [&](int x, int y) { bright += normalised.at(x, y) > kNucleusLevel ? 1 : 0; });
  return static_cast<float>(bright) / static_cast<float>(rect.area());
}

std::unique_ptr<StainedSet> open_stained_set(const DataChoices& choices, const char* subset, const Path& scratch_folder,
                                             ThreadPool& pool) {
  const std::vector<Path> paths = choices.paths();
  std::vector<Path> folders;
  for (const Path& path : paths)
    if (const std::optional<Path> folder = find_patch_folder(path, subset)) folders.push_back(*folder);
  if (folders.empty()) return open_slide_set(choices, scratch_folder);
  if (folders.size() < paths.size()) throw Error("folders of patches cannot be mixed with slides");
  if (choices.stain_white || choices.positive_level ||
      !(choices.reading.channel + choices.cd3_channel + choices.cd8_channel).empty())
    throw Error(
        "patches come normalised, with named channels and masks; leave out --channel, --cd3, --cd8, "
        "--stain-white and --positive-level");
  return open_patch_set(folders, choices.reading.pixel_size_um.value_or(kPaperPixelUm), scratch_folder, pool);
}

std::vector<Path> slide_files(const Path& path) {
  if (!std::filesystem::is_directory(path)) return {path};
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(path))
    if (has_slide_name(entry.path())) files.push_back(entry.path());
  const auto is_picture = [](const Path& file) {
    const std::string extension = lower_case(file.extension());
    return extension == ".png" || extension.starts_with(".jp");
  };
  if (!std::all_of(files.begin(), files.end(), is_picture)) std::erase_if(files, is_picture);
  if (files.empty()) throw Error("the folder ", path.string(), " has no slides");
  std::sort(files.begin(), files.end());
  return without_parts(files);
}

}  // namespace scanstain
