#include "io/slide_input.h"

#include "io/readers/scene_samples.h"
#include "io/slide_choices.h"

namespace scanstain {
namespace {

void refuse_brightfield(const Scene& scene, const Scene::Channel& channel, const ColourSample& sample) {
  if (!sample.is_brightfield) return;
  throw Error(scene.path().string(), " is a brightfield ", channel.format.is_colour ? "RGB" : "or inverted",
              " image, with a bright background. scanstain needs a fluorescence image of a nuclear stain such as "
              "Hoechst or DAPI: bright nuclei on a dark background");
}

/// Colour pictures are judged by their pixels, since fluorescence is often exported as one.
int choose_channel(const Scene& scene, const std::string& wanted) {
  const std::vector<Scene::Channel>& channels = scene.channels();
  std::optional<int> chosen = wanted.empty() ? named_nuclear_channel(scene.info())
                                             : std::optional(find_channel(scene.info(), wanted, "--channel"));
  if (channels.size() == 1 || (!chosen && channels.size() == 2 && channels[1].is_alpha())) chosen = 0;
  const Scene::Channel& judged = channels[chosen.value_or(0)];
  const bool is_one_picture = channels.back().stored == 0 && judged.format.is_colour;
  // Three fluorescence channels are often saved as RGB, but then they have names of their own.
  const std::vector<std::string>& names = scene.info().channel_names;
  const bool is_named_apart = is_one_picture && names[0] != names[1];
  if ((judged.format.is_colour && !is_named_apart) || judged.format.is_inverted) {
    const ColourSample sample = sample_colours(scene, judged);
    refuse_brightfield(scene, judged, sample);
    if (!chosen && is_one_picture) chosen = sample.only_colour;
  }
  return chosen ? *chosen : choose_nuclear_channel(scene.info(), "");
}

std::vector<std::string> skipped_scene_notices(const SlideFile& file) {
  std::vector<std::string> notices;
  for (const auto& [role, what] :
       {std::pair(SceneEntry::Role::kOverview, " image(s) in the file are labels, previews or smaller copies"),
        std::pair(SceneEntry::Role::kAbsent, " scene(s) are in other files, which are missing")}) {
    const auto count = std::count_if(file.scenes.begin(), file.scenes.end(),
                                     [wanted = role](const SceneEntry& scene) { return scene.role == wanted; });
    if (count > 0) notices.push_back(text(count, what, ", and are left out."));
  }
  return notices;
}

}  // namespace

SlideInput::SlideInput(const SlideFile& file, int scene_index, const ReadChoices& choices, bool needs_pixel_size)
    : path(file.path), files(file.files), scene(scene_index) {
  const Scene whole(file, scene);
  scene_name = file.scenes[scene].name;
  is_one_of_several = file.specimens() != std::vector{scene};
  origin_px = whole.origin_px();
  channel = choose_channel(whole, choices.channel);
  if (needs_pixel_size) pixel_size_um = choose_pixel_size_um(whole.info(), choices.pixel_size_um);
  plane = choose_plane(whole, channel, choices);
  slide = std::make_unique<SceneSlide>(whole, plane, choices.threads);
  if (choices.grey_scale) slide->fix_grey_scale(channel, *choices.grey_scale);

  for (const auto& notices : {skipped_scene_notices(file), plane_notices(whole, plane, choices)})
    for (const std::string& notice : notices) slide->add_notice(notice);
  if (const auto notice = grey_scale_notice(*slide, channel)) slide->add_notice(*notice);
}

std::vector<int> chosen_scenes(const SlideFile& file, std::optional<int> wanted) {
  return wanted ? std::vector{*wanted} : file.specimens();
}

int one_scene(const SlideFile& file, std::optional<int> wanted, Progress& progress) {
  const std::vector<int> scenes = chosen_scenes(file, wanted);
  if (scenes.size() > 1)
    progress.note(text("Of ", scenes.size(), " scenes, the first is used; --scene chooses another."));
  return scenes.front();
}

void check_plane(const Scene& scene, const ReadChoices& choices) {
  if (choices.z >= scene.focal_planes())
    throw Error("--z ", *choices.z, " is not in ", scene.path().string(), ", whose focal planes are 0 to ",
                scene.focal_planes() - 1);
  if (choices.t >= scene.time_points())
    throw Error("--t ", *choices.t, " is not in ", scene.path().string(), ", whose time points are 0 to ",
                scene.time_points() - 1);
}

PlaneChoice choose_plane(const Scene& scene, int channel, const ReadChoices& choices) {
  check_plane(scene, choices);
  const int t = choices.t.value_or(0);
  return {choices.z ? *choices.z : sharpest_plane(scene, scene.channels()[channel], t, choices.threads), t};
}

std::vector<std::string> plane_notices(const Scene& scene, PlaneChoice plane, const ReadChoices& choices) {
  std::vector<std::string> notices;
  if (scene.focal_planes() > 1)
    notices.push_back(text("Of ", scene.focal_planes(), " focal planes, ",
                           plane.z == PlaneChoice::kMaximum ? "the maximum" : text("number ", plane.z), " was used",
                           choices.z ? "." : ", as the sharpest; --z chooses another."));
  if (scene.time_points() > 1)
    notices.push_back(
        text("Of ", scene.time_points(), " time points, number ", plane.t, " was used; --t chooses another."));
  return notices;
}

std::optional<std::string> grey_scale_notice(const SceneSlide& slide, int channel) {
  const GreyScale scale = slide.grey_scale(channel);
  if (scale == GreyScale{}) return std::nullopt;
  return text("The values of channel ", channel, " became 16-bit grey levels as (value + ", scale.offset, ") x ",
              scale.gain, '.');
}

}  // namespace scanstain
