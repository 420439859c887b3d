// libFuzzer on the readers of users' files. The corpus folder, which is the last argument, is named after the parser.
#include "io/codecs/codecs.h"
#include "io/codecs/lzw.h"
#include "io/readers/scene_samples.h"
#include "io/region_file.h"
#include "io/settings_file.h"
#include "io/slide_input.h"
#include "io/text_table.h"
#include "tests/support/scratch_folder.h"

namespace scanstain::testing {
namespace {

std::string parser;

void read_slide(const Path& path) {
  constexpr int kMostTried = 3;
  const SlideFile file = open_slide_file(path);
  for (int index = 0; index < std::min<int>(kMostTried, static_cast<int>(file.scenes.size())); ++index) {
    const Scene scene(file, index);
    const Rect bounds = scene.info().bounds();
    const bool is_small = bounds.area() * scene.focal_planes() < 1 << 16;
    if (is_small) choose_plane(scene, 0, {.threads = 1});
    if (is_small && scene.channels().front().format.is_colour) sample_colours(scene, scene.channels().front());
    SceneSlide slide(scene, {scene.focal_planes() - 1, scene.time_points() - 1}, 1);
    for (int channel = 0; channel < std::min<int>(kMostTried, static_cast<int>(scene.channels().size())); ++channel) {
      if (!is_small) slide.fix_grey_scale(channel, {});
      for (const Rect& part : {Rect{0, 0, 40, 40}, Rect{bounds.width - 30, bounds.height - 30, 30, 30}})
        slide.read(channel, bounds.intersection(part));
    }
  }
}

void read_regions_of(std::string_view bytes) {
  for (const Region& region : parse_regions(bytes).regions) {
    const Polygons polygons(region.rings, {0, 0, 100, 100});
    double area = 0;
    polygons.visit_strips([&](double left, double right, double, double height) { area += (right - left) * height; });
    if (!(area >= 0 && area < 10'001) || polygons.contains(-1, 50)) std::abort();
  }
}

void parse(std::string_view bytes) {
  static const ScratchFolder folder;
  const Path path = folder / (parser == "ome" ? "fuzzed.companion.ome" : "fuzzed");
  if (parser == "regions") return read_regions_of(bytes);
  if (parser == "lzw") {
    std::vector<std::byte> plain(1 + bytes.size() * (bytes.size() % 7));
    decode_lzw(bytes, plain);
    return;
  }
  if (parser == "deep-jpeg") {
    decode_deep_jpeg({}, bytes, {{0, 0, 24, 24}, {SampleType::kUint16, bytes.size() % 2 == 0 ? 1 : 3}});
    return;
  }
  write_file(path, bytes);
  if (parser == "settings") {
    read_settings_file(path, {"port", "pixel-size"});
  } else if (parser == "table") {
    const TextTable table(path, {"region", "x (mm)"});
    for (int row = 0; row < table.row_count(); ++row) table.number(row, 1);
  } else {
    std::error_code made_before;
    if (parser == "ome") std::filesystem::copy(std::getenv("SCANSTAIN_FUZZ_PARTS"), folder.path, made_before);
    read_slide(path);
  }
}

}  // namespace
}  // namespace scanstain::testing

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const scanstain::Path last = (*arguments)[*count - 1];
  scanstain::testing::parser = std::filesystem::is_directory(last) ? last.filename() : last.parent_path().filename();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    scanstain::testing::parse({data, size});
  } catch (const scanstain::Error&) {  // any other exception is a fault
  }
  return 0;
}
