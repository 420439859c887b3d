#include <iostream>
#include <numeric>

#include "common/json.h"
#include "tools/archive/slide_list.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {
namespace {

struct InfoArguments {
  Path input;
  std::optional<int> scene;
  ReadChoices reading;
  bool json = false, sums = false;
};

/// A folder stands for the one slide whose files it holds.
Path slide_at(const Path& input) {
  if (!std::filesystem::is_directory(input)) return input;
  const std::vector<ListedSlide> slides = list_slides({input}, {});
  if (slides.size() > 1) throw Error(input.string(), " holds ", slides.size(), " slides; name one");
  return slides.front().path;
}

Json or_null(const std::string& words) { return words.empty() ? Json() : Json(words); }

Json describe_channels(const Scene& scene, const InfoArguments& arguments) {
  ThreadPool pool(arguments.sums ? arguments.reading.threads : 1);
  const auto sums = arguments.sums ? scene.sample_sums(arguments.reading.z, arguments.reading.t, pool)
                                   : std::vector<std::vector<long double>>();
  Json channels = Json::array();
  for (const Scene::Channel& channel : scene.channels()) {
    Json entry{{"name", or_null(scene.info().channel_names[channels.size()])}};
    if (const std::string& alias = scene.info().channel_aliases[channels.size()]; !alias.empty())
      entry["alias"] = alias;
    if (arguments.sums) {
      const auto number = [&](long double sum) {
        const bool is_whole = !is_float(channel.format.type) && std::abs(sum) < 9e18L;
        return is_whole ? Json(static_cast<int64_t>(sum)) : Json(static_cast<double>(sum));
      };
      const auto first = sums[channel.stored].begin() + channel.first_sample;
      entry["sum"] = number(std::accumulate(first, first + channel.samples, 0.0L));
      if (channel.samples > 1) entry["sample_sums"] = {number(first[0]), number(first[1]), number(first[2])};
    }
    channels.push_back(std::move(entry));
  }
  return channels;
}

Json describe(const InfoArguments& arguments) {
  const SlideFile file = open_slide_file(slide_at(arguments.input));
  const int index = chosen_scenes(file, arguments.scene).front();
  const Scene scene(file, index);
  check_plane(scene, arguments.reading);
  const SlideInfo& info = scene.info();
  Json scenes = Json::array();
  for (const SceneEntry& entry : file.scenes)
    scenes.push_back({{"name", or_null(entry.name)},
                      {"width", entry.width},
                      {"height", entry.height},
                      {"role", std::array{"specimen", "overview", "missing"}.at(static_cast<size_t>(entry.role))}});
  return {{"width", info.width},
          {"height", info.height},
          {"bits", info.bits},
          {"pixel_size_um", info.pixel_size_um ? Json(*info.pixel_size_um) : Json()},
          {"channels", describe_channels(scene, arguments)},
          {"format", file.format},
          {"type", type_name(scene.channels().front().format.type)},
          {"focal_planes", scene.focal_planes()},
          {"time_points", scene.time_points()},
          {"scene", index},
          {"origin_px", {scene.origin_px().first, scene.origin_px().second}},
          {"scenes", scenes},
          {"synthetic", info.synthetic},
          {"notices", info.notices}};
}

std::string name_or_unnamed(const Json& name) {
  return name.is_null() ? "(unnamed)" : printable(name.get<std::string>());
}

void print_lines(const Json& facts) {
  const Json& pixel_um = facts["pixel_size_um"];
  std::cout << facts["width"] << " x " << facts["height"] << " pixels, " << name_or_unnamed(facts["type"]) << ", "
            << (pixel_um.is_null() ? "no pixel size" : text(pixel_um.get<double>(), " um a pixel")) << ", "
            << name_or_unnamed(facts["format"]) << (facts["synthetic"].get<bool>() ? ", synthetic\n" : "\n");
  if (facts["focal_planes"] != 1 || facts["time_points"] != 1)
    std::cout << facts["focal_planes"] << " focal plane(s), " << facts["time_points"] << " time point(s)\n";
  for (const auto& item : facts["channels"].items()) {
    const Json& channel = item.value();
    std::cout << "channel " << item.key() << ": " << name_or_unnamed(channel["name"])
              << (channel.contains("alias") ? ", " + name_or_unnamed(channel["alias"]) : "")
              << (channel.contains("sum") ? text(", sum ", channel["sum"]) : "") << '\n';
  }
  for (int index = 0; facts["scenes"].size() > 1 && index < std::ssize(facts["scenes"]); ++index) {
    const Json& scene = facts["scenes"][index];
    std::cout << "scene " << index << ": " << name_or_unnamed(scene["name"]) << ", " << scene["width"] << " x "
              << scene["height"] << (scene["role"] == "specimen" ? "" : ", " + name_or_unnamed(scene["role"]))
              << (facts["scene"] == index ? " (shown above)\n" : "\n");
  }
  for (const Json& notice : facts["notices"]) std::cout << name_or_unnamed(notice) << '\n';
}

}  // namespace

void add_info_command(CLI::App& app) {
  const auto arguments = std::make_shared<InfoArguments>();
  CLI::App& command = *app.add_subcommand("info", "Show a slide's size, pixel size, channels and scenes");
  command.footer("Example: scanstain info slide.czi --json");
  command.add_option("INPUT", arguments->input, kInputHelp)->required();
  command.add_flag("--json", arguments->json, "Print JSON");
  command.add_flag("--sums", arguments->sums, "Read every pixel of the scene, and give each channel's sum");
  add_scene_option(command, arguments->scene, "the first");
  command.add_option("--z", arguments->reading.z, "Sum only this focal plane, from 0")->check(within(0, kMaxPlanes));
  command.add_option("--t", arguments->reading.t, "Sum only this time point, from 0")->check(within(0, kMaxPlanes));
  add_threads_option(command, arguments->reading.threads);
  command.callback([arguments] {
    const Json facts = describe(*arguments);
    if (arguments->json)
      std::cout << json_text(facts) << '\n';
    else
      print_lines(facts);
  });
}

}  // namespace scanstain
