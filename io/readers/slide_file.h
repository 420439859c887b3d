#pragma once

#include <functional>

#include "common/error.h"
#include "io/readers/plane.h"
#include "io/slide.h"

namespace scanstain {

constexpr int kMaxScenes = 10'000, kMaxPlanes = 1 << 20;
constexpr size_t kMaxXmlBytes = 256 << 20;

/// A scene as its format describes it. A stored channel is one plane at each focus and time, and may have several
/// samples. `info` names the stored channels or else their samples; names that it lacks are empty.
struct StoredScene {
  SlideInfo info;
  int stored_channels = 1, focal_planes = 1, time_points = 1;
  /// Null for a plane that was never acquired. Any thread may call it.
  std::function<std::shared_ptr<const Plane>(int channel, int z, int t)> plane;
  std::pair<int, int> origin_px{};  ///< Of the scene's corner, where the file has one grid for all scenes.
};

struct SceneEntry {
  enum class Role {
    kSpecimen,
    kOverview,  ///< A label, a thumbnail or a smaller copy of another scene.
    kAbsent,    ///< None of its files is there.
  };

  std::string name;
  int width, height;
  std::function<StoredScene()> describe;
  Role role = Role::kSpecimen;
};

/// The table of contents of a slide in any format. No pixels have been read.
struct SlideFile {
  std::string format;
  std::vector<SceneEntry> scenes;  ///< At least one is a specimen.
  Path path;
  std::vector<Path> files;  ///< All that the slide has or lacks. The first stands for them all.

  std::vector<int> specimens() const;
};

/// Tells the format by the contents. `level` is as for `open_slide`.
SlideFile open_slide_file(const Path& path, int level = 0);
/// Whether a file in a folder should be taken for a slide.
bool has_slide_name(const Path& path);
/// Each slide once: several files of one become the file that stands for them. Files that cannot be opened stay.
std::vector<Path> without_parts(const std::vector<Path>& paths);
/// The file's name without its one or two extensions.
std::string slide_stem(const Path& path);
/// A file's size and time of change, or empty if it is absent.
std::string file_signature(const Path& path);
std::string file_signature(const SlideFile& file);

/// Names the file in an error that says "it".
template <class Read>
auto reading(const Path& path, const Read& read) try {
  return read();
} catch (const Error& error) {
  throw Error("cannot read ", path.string(), ": ", error.what());
}

// For the formats' readers.

using SharedFile = std::shared_ptr<const File>;
SlideFile open_czi(const SharedFile& file);
SlideFile open_tiff(const Path& path, const SharedFile& file, int level);
SlideFile open_ome_companion(const Path& path);
SlideFile open_picture(const Path& path, const SharedFile& file, bool is_png);

SlideFile single_scene(std::string format, StoredScene scene);
/// Empty for a printing resolution, which is what programs write when they know no pixel size.
std::optional<double> microscopic(double pixel_size_um);

}  // namespace scanstain
