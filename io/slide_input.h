#pragma once

#include "common/progress.h"
#include "io/readers/scene_slide.h"

namespace scanstain {

/// What the user said about how to read slides. Empty fields are taken from each file.
struct ReadChoices {
  std::string channel;
  std::optional<double> pixel_size_um;
  std::optional<int> z;                 ///< Or PlaneChoice::kMaximum. By default the sharpest.
  std::optional<int> t;                 ///< By default the first.
  std::optional<GreyScale> grey_scale;  ///< For a nuclear channel whose type needs one.
  int threads = available_cores();
};

/// A scene of a file with its nuclear channel, pixel size and plane settled. The slide's notices tell of the choices.
struct SlideInput {
  Path path;
  std::vector<Path> files;  ///< As in `SlideFile`.
  int scene;
  std::string scene_name;
  bool is_one_of_several;
  std::pair<int, int> origin_px;
  int channel;
  double pixel_size_um = 0;  ///< 0 if it was not needed.
  PlaneChoice plane;
  std::unique_ptr<SceneSlide> slide;

  /// Throws if the scene is brightfield, or with the option to give if something is in doubt.
  SlideInput(const SlideFile& file, int scene_index, const ReadChoices& choices, bool needs_pixel_size = true);
};

/// The one that is `wanted`, or else every specimen.
std::vector<int> chosen_scenes(const SlideFile& file, std::optional<int> wanted);
/// Names a scene's folder or slide, where a file has several.
inline std::string scene_label(int scene) { return text("scene-", scene); }
/// The first of those, with a note if there are more.
int one_scene(const SlideFile& file, std::optional<int> wanted, Progress& progress);
/// Throws if the user's focal plane or time point is not in the scene.
void check_plane(const Scene& scene, const ReadChoices& choices);
/// The focal plane is judged by `channel`.
PlaneChoice choose_plane(const Scene& scene, int channel, const ReadChoices& choices);
std::vector<std::string> plane_notices(const Scene& scene, PlaneChoice plane, const ReadChoices& choices);
/// Empty if the values are kept as they are.
std::optional<std::string> grey_scale_notice(const SceneSlide& slide, int channel);

}  // namespace scanstain
