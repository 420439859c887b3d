#pragma once

#include "common/thread_pool.h"
#include "io/readers/plane_reader.h"
#include "io/readers/slide_file.h"

namespace scanstain {

/// One scene's channels at every focus and time. Each sample of a stored channel is a channel, except that a scene
/// with several stored channels has one for each colour picture: the sum of its red, green and blue.
class Scene {
 public:
  struct Channel {
    int stored, first_sample, samples;
    PixelFormat format;  ///< The stored channel's.

    /// Whether its values are grey levels by their type alone.
    bool is_plain() const { return samples == 1 && format.type <= SampleType::kUint16; }
    bool is_alpha() const { return format.has_alpha && first_sample == format.samples - 1; }
  };

  /// Throws if there is no such scene, or if its last plane or the first of a channel is unsupported or cut short.
  Scene(const SlideFile& file, int index);

  const Path& path() const { return path_; }
  const SlideInfo& info() const { return stored_.info; }
  const std::vector<Channel>& channels() const { return channels_; }
  int focal_planes() const { return stored_.focal_planes; }
  int time_points() const { return stored_.time_points; }
  std::pair<int, int> origin_px() const { return stored_.origin_px; }

  /// Of a stored channel; null if it was never acquired.
  std::shared_ptr<const Plane> plane(int stored, int z, int t) const;

  /// The sum of each sample's values, for each stored channel, over the given focus and time or else over all.
  std::vector<std::vector<long double>> sample_sums(std::optional<int> z, std::optional<int> t, ThreadPool& pool) const;

 private:
  void list_channels();

  Path path_;
  StoredScene stored_;
  std::vector<PixelFormat> formats_;  // for each stored channel
  std::vector<Channel> channels_;
};

/// A channel's values as the file has them.
Image<double> read_values(PlaneReader& reader, const Scene::Channel& channel, const Rect& region);

}  // namespace scanstain
