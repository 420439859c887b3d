#include "io/readers/scene_slide.h"

namespace scanstain {
namespace {

template <class Read>
auto brightest(std::deque<PlaneReader>& planes, const Read& read) {
  auto image = read(planes.front());
  for (size_t z = 1; z < planes.size(); ++z) {
    const auto other = read(planes[z]);
    std::transform(image.pixels.begin(), image.pixels.end(), other.pixels.begin(), image.pixels.begin(),
                   [](auto a, auto b) { return std::max(a, b); });
  }
  return image;
}

Image<double> brightest_values(std::deque<PlaneReader>& planes, const Scene::Channel& channel, const Rect& region) {
  return brightest(planes, [&](PlaneReader& plane) { return read_values(plane, channel, region); });
}

/// Frames of one scan, or labels, would not agree if each file had a scale of its own.
class UnscaledSlide final : public SceneSlide {
 public:
  explicit UnscaledSlide(Scene scene) : SceneSlide(std::move(scene), {}, 1) {}

  Image16 read(int channel, const Rect& region) const override {
    if (grey_scale(channel) != GreyScale{})
      throw Error("the values in ", scene_.path().string(), " must be whole numbers from 0 to 65535");
    return SceneSlide::read(channel, region);
  }
};

}  // namespace

SceneSlide::SceneSlide(Scene scene, PlaneChoice choice, int threads)
    : scene_(std::move(scene)),
      choice_(choice),
      threads_(threads),
      info_(scene_.info()),
      channels_(scene_.channels().size()) {}

std::deque<PlaneReader> SceneSlide::open_planes(int channel) const {
  const int count = choice_.z == PlaneChoice::kMaximum ? scene_.focal_planes() : 1, first = std::max(choice_.z, 0);
  std::deque<PlaneReader> planes;
  for (int z = first; z < first + count; ++z)
    if (auto plane = scene_.plane(scene_.channels()[channel].stored, z, choice_.t))
      planes.emplace_back(std::move(plane), count);
  if (planes.empty()) throw Error("channel ", channel, " was not acquired at --z ", first, " and --t ", choice_.t);
  return planes;
}

ValueSurvey SceneSlide::survey(int index) const {
  const Scene::Channel& channel = scene_.channels().at(index);
  if (channel.is_plain()) return {};
  std::vector<ValueSurvey> surveys(threads_);
  reading(scene_.path(), [&] {
    std::deque<PlaneReader> planes = open_planes(index);
    ThreadPool(threads_).run(info_.bounds().tile_count(kSweepBlockPx), [&](int block, int worker) {
      surveys[worker].add(brightest_values(planes, channel, sweep_block(info_.bounds(), block)));
    });
  });
  for (int worker = 1; worker < threads_; ++worker) surveys.front().add(surveys[worker]);
  return std::move(surveys.front());
}

SceneSlide::OpenChannel& SceneSlide::opened(int index) const {
  OpenChannel& open = channels_.at(index);
  const std::lock_guard lock(open.opening);
  if (!open.planes.empty()) return open;
  if (!scene_.channels()[index].is_plain()) open.scale = open.fixed_scale ? *open.fixed_scale : survey(index).scale();
  open.planes = reading(scene_.path(), [&] { return open_planes(index); });
  return open;
}

Image16 SceneSlide::read(int index, const Rect& region) const {
  OpenChannel& open = opened(index);
  const Scene::Channel& channel = scene_.channels()[index];
  return reading(scene_.path(), [&] {
    if (!channel.is_plain()) return open.scale.levels(brightest_values(open.planes, channel, region));
    return brightest(open.planes, [&](PlaneReader& plane) {
      return std::move(plane.read<uint16_t>(region, channel.first_sample, 1).front());
    });
  });
}

std::unique_ptr<Slide> open_slide(const Path& path, int level) {
  const SlideFile file = open_slide_file(path, level);
  return std::make_unique<UnscaledSlide>(Scene(file, file.specimens().front()));
}

}  // namespace scanstain
