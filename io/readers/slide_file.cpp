#include "io/readers/slide_file.h"

#include <array>
#include <map>

#include "common/letter_case.h"

namespace scanstain {

namespace fs = std::filesystem;

std::vector<int> SlideFile::specimens() const {
  std::vector<int> found;
  for (int scene = 0; scene < std::ssize(scenes); ++scene)
    if (scenes[scene].role == SceneEntry::Role::kSpecimen) found.push_back(scene);
  return found;
}

SlideFile open_slide_file(const Path& path, int level) {
  const auto file = std::make_shared<const File>(path, File::Mode::kRead);
  SlideFile slide = reading(path, [&] {
    const std::string start = file->read(0, std::min<uint64_t>(file->size_bytes(), 16));
    if (start.starts_with("II") || start.starts_with("MM")) return open_tiff(path, file, level);
    if (start.starts_with("ZISRAWFILE")) return open_czi(file);
    if (start.starts_with("\x89PNG") || start.starts_with("\xFF\xD8")) return open_picture(path, file, start[1] == 'P');
    if (start.find('<') < 4) return open_ome_companion(path);
    throw Error("it is not a TIFF, CZI, PNG or JPEG file", start.empty() ? "; it is empty" : "");
  });
  slide.path = path;
  if (slide.files.empty()) slide.files = {path};
  return slide;
}

bool has_slide_name(const Path& path) {
  constexpr std::array kExtensions{".btf",    ".czi", ".jpeg", ".jpg", ".ome", ".png",
                                   ".qptiff", ".svs", ".tf2",  ".tf8", ".tif", ".tiff"};
  return !path.filename().string().starts_with('.') &&
         std::count(kExtensions.begin(), kExtensions.end(), lower_case(path.extension())) > 0;
}

std::vector<Path> without_parts(const std::vector<Path>& paths) {
  std::vector<Path> kept;
  std::map<Path, size_t> places;  // by the file that stands for the slide
  for (const Path& path : paths) {
    Path main_file = path;
    try {
      if (const Path first = open_slide_file(path).files.front(); fs::exists(first)) main_file = first;
    } catch (const Error&) {  // whoever reads it will say why
    }
    const auto [place, is_new] = places.try_emplace(fs::weakly_canonical(main_file), kept.size());
    if (is_new) kept.push_back(path);
    if (fs::weakly_canonical(kept[place->second]) != fs::weakly_canonical(path)) kept[place->second] = main_file;
  }
  return kept;
}

std::string slide_stem(const Path& path) {
  const std::string inner = lower_case(path.stem().extension());
  return inner == ".ome" || inner == ".companion" ? path.stem().stem() : path.stem();
}

std::string file_signature(const Path& path) {
  std::error_code no_size, no_time;
  const auto size = fs::file_size(path, no_size);
  const auto time = fs::last_write_time(path, no_time);
  return no_size || no_time ? "" : text(size, ' ', time.time_since_epoch().count(), ' ');
}

std::string file_signature(const SlideFile& file) {
  std::string signature;
  for (const Path& path : file.files) signature += file_signature(path);
  return signature;
}

SlideFile single_scene(std::string format, StoredScene scene) {
  const Rect bounds = scene.info.bounds();
  return {std::move(format), {{"", bounds.width, bounds.height, [scene = std::move(scene)] { return scene; }}}};
}

std::optional<double> microscopic(double pixel_size_um) {
  constexpr double kFinestPrintUm = 20;
  return pixel_size_um > 0 && pixel_size_um <= kFinestPrintUm ? std::optional(pixel_size_um) : std::nullopt;
}

}  // namespace scanstain
