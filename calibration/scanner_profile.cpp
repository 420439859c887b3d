#include "calibration/scanner_profile.h"

#include "common/json.h"

namespace scanstain {
namespace {

constexpr int kMostGridPoints = 256, kWidestFramePx = 1 << 15;

Json rows_of(const ImageF& grid) {
  Json rows = Json::array();
  for_each_pixel(grid.rect, [&](int x, int y) { rows[y][x] = std::round(grid.at(x, y) * 1e5) / 1e5; });
  return rows;
}

ImageF parse_grid(const Json& profile, const char* key, double lowest, double highest) {
  const Json& rows = profile.at(key);
  const size_t height = rows.size(), width = rows.at(0).size();
  if (std::min(width, height) < 2 || std::max(width, height) > kMostGridPoints)
    throw Error(key, " must have 2 to ", kMostGridPoints, " rows and columns");
  ImageF grid({0, 0, static_cast<int>(width), static_cast<int>(height)});
  for_each_pixel(grid.rect, [&](int x, int y) {
    if (rows.at(y).size() != width) throw Error("the rows of ", key, " differ in length");
    const double value = rows.at(y).at(x);
    if (!(value >= lowest && value <= highest)) throw Error(key, " has a value outside ", lowest, " to ", highest);
    grid.at(x, y) = static_cast<float>(value);
  });
  return grid;
}

int parse_side(const Json& shading, const char* key) {
  const double side = shading.at(key);
  if (!(side >= 1 && side <= kWidestFramePx)) throw Error(key, " is outside 1 to ", kWidestFramePx);
  return static_cast<int>(side);
}

}  // namespace

std::string profile_text(const ScannerProfile& profile) {
  Json shading;
  if (profile.shading)
    shading = {{"frame_width", profile.shading->frame_width},
               {"frame_height", profile.shading->frame_height},
               {"dark", rows_of(profile.shading->dark)},
               {"flat", rows_of(profile.shading->flat)}};
  return json_text({{"format", "scanstain profile"},
                    {"format_version", kProfileFormatVersion},
                    {"pixel_size_um", profile.pixel_size_um},
                    {"stage_orientation", orientation_name(profile.orientation)},
                    {"shading", shading}}) +
         '\n';
}

ScannerProfile parse_profile(std::string_view source, const std::string& name) {
  try {
    const Json stored = parse_json(source);
    if (stored.value("format", "") != "scanstain profile") throw Error("it was not made by scanstain calibrate");
    if (stored.at("format_version") != kProfileFormatVersion)
      throw Error("its format version is ", json_text(stored.at("format_version")), "; upgrade scanstain");
    ScannerProfile profile{stored.at("pixel_size_um"), named_orientation(stored.at("stage_orientation"))};
    if (const Json& shading = stored.at("shading"); !shading.is_null()) {
      profile.shading = {parse_side(shading, "frame_width"), parse_side(shading, "frame_height"),
                         parse_grid(shading, "dark", 0, 65535), parse_grid(shading, "flat", 0.05, 2)};
      if (profile.shading->dark.rect != profile.shading->flat.rect) throw Error("dark and flat differ in size");
    }
    return profile;
  } catch (const std::exception& error) {
    throw Error("cannot use the profile ", name, ": ", error.what());
  }
}

}  // namespace scanstain
