#include "io/readers/scene.h"

#include <array>
#include <numeric>
#include <utility>

namespace scanstain {
namespace {

constexpr size_t kMaxNameBytes = 256;

PixelFormat format_of(const StoredScene& scene, int channel) {
  for (int t = 0; t < scene.time_points; ++t)
    for (int z = 0; z < scene.focal_planes; ++z)
      if (const auto plane = scene.plane(channel, z, t)) return plane->format;
  throw Error("it has no pixels for channel ", channel);
}

const char* colour_of(const Scene::Channel& channel) {
  if (channel.is_alpha()) return "alpha";
  if (!channel.format.is_colour || channel.samples > 1 || channel.first_sample > 2) return "";
  return std::array{"red", "green", "blue"}[channel.first_sample];
}

SCANSTAIN_VECTORISED uint64_t sum_of(const Image16& image) {
  uint64_t sum = 0;
  for (const uint16_t* row = image.pixels.data(); row != image.pixels.data() + image.pixels.size();
       row += image.rect.width)
    sum += std::accumulate(row, row + image.rect.width, uint32_t{0});  // a block's row cannot overflow
  return sum;
}

double sum_of(const Image<double>& image) { return std::accumulate(image.pixels.begin(), image.pixels.end(), 0.0); }

template <class Value>
void add_sums(const std::shared_ptr<const Plane>& plane, std::vector<long double>& sums, ThreadPool& pool) {
  constexpr int kSamplesAtOnce = 4;
  const int blocks = plane->bounds.tile_count(kSweepBlockPx);
  for (int first = 0; first < plane->format.samples; first += kSamplesAtOnce) {
    const int count = std::min(kSamplesAtOnce, plane->format.samples - first);
    PlaneReader reader(plane);
    std::vector<std::array<double, kSamplesAtOnce>> parts(blocks);  // added in order, so that floats repeat
    pool.run(blocks, [&](int block, int) {
      const Rect rect = sweep_block(plane->bounds, block);
      if (plane->pieces(rect).empty()) return;
      const auto images = reader.read<Value>(rect, first, count);
      for (int i = 0; i < count; ++i) parts[block][i] = static_cast<double>(sum_of(images[i]));
    });
    for (const auto& part : parts)
      for (int i = 0; i < count; ++i) sums[first + i] += part[i];
  }
}

}  // namespace

Scene::Scene(const SlideFile& file, int index) : path_(file.path) {
  if (index < 0 || index >= std::ssize(file.scenes))
    throw Error("--scene ", index, " is not in ", path_.string(), ", whose scenes are 0 to ", file.scenes.size() - 1);
  reading(path_, [&] {
    stored_ = file.scenes[index].describe();
    checked_bounds(stored_.info.width, stored_.info.height);
    if (stored_.stored_channels < 1 || stored_.stored_channels > kMaxChannels ||
        std::min(focal_planes(), time_points()) < 1 ||
        1.0 * stored_.stored_channels * focal_planes() * time_points() > kMaxPlanes)
      throw Error("it claims ", stored_.stored_channels, " channels, ", focal_planes(), " focal planes and ",
                  time_points(), " time points; the limits are ", kMaxChannels, " channels and ", kMaxPlanes,
                  " planes in all");
    list_channels();
    // So that a cut stack shows now. A single plane, such as a scanner's frame, has just been opened.
    if (stored_.stored_channels * focal_planes() * time_points() > 1)
      plane(stored_.stored_channels - 1, focal_planes() - 1, time_points() - 1);
  });
}

void Scene::list_channels() {
  size_t all_samples = 0;
  for (int stored = 0; stored < stored_.stored_channels; ++stored) {
    const PixelFormat& format = formats_.emplace_back(format_of(stored_, stored));
    if ((all_samples += format.samples) > kMaxChannels) throw Error("it has more than ", kMaxChannels, " channels");
  }
  SlideInfo& info = stored_.info;
  const bool names_samples = info.channel_names.size() == all_samples;
  for (int stored = 0; stored < stored_.stored_channels; ++stored) {
    const PixelFormat& format = formats_[stored];
    if (format.is_colour && stored_.stored_channels > 1 && !names_samples)
      channels_.push_back({stored, 0, 3, format});
    else
      for (int sample = 0; sample < format.samples; ++sample) channels_.push_back({stored, sample, 1, format});
  }
  const std::vector<std::string> names = std::exchange(info.channel_names, {});
  const std::vector<std::string> aliases = std::exchange(info.channel_aliases, {});
  for (const Channel& channel : channels_) {
    const size_t index = names_samples ? info.channel_names.size() : channel.stored;
    const std::string name = index < names.size() ? names[index] : "";
    const std::string alias = index < aliases.size() ? aliases[index] : "";
    if (std::max(name.size(), alias.size()) > kMaxNameBytes)
      throw Error("a channel's name is longer than ", kMaxNameBytes, " bytes");
    const std::string colour = colour_of(channel);
    info.channel_names.push_back(name.empty() ? alias : name);
    info.channel_aliases.push_back(!colour.empty() ? colour : name.empty() || alias == name ? "" : alias);
    if (channel.samples > 1 || channel.format.type != SampleType::kUint8) info.bits = 16;
  }
}

std::shared_ptr<const Plane> Scene::plane(int stored, int z, int t) const {
  std::shared_ptr<const Plane> found = stored_.plane(stored, z, t);
  if (found && (found->bounds != info().bounds() || found->format.type != formats_[stored].type ||
                found->format.samples != formats_[stored].samples))
    throw Error("its planes differ from each other or from its metadata in size or type");
  return found;
}

std::vector<std::vector<long double>> Scene::sample_sums(std::optional<int> z, std::optional<int> t,
                                                         ThreadPool& pool) const {
  const Rect places{z.value_or(0), t.value_or(0), z ? 1 : focal_planes(), t ? 1 : time_points()};
  std::vector<std::vector<long double>> sums;
  reading(path_, [&] {
    for (int stored = 0; stored < stored_.stored_channels; ++stored) {
      sums.emplace_back(formats_[stored].samples);
      for_each_pixel(places, [&](int focus, int time) {
        if (const auto found = plane(stored, focus, time))
          (found->format.type <= SampleType::kUint16 ? add_sums<uint16_t> : add_sums<double>)(found, sums.back(), pool);
      });
    }
  });
  return sums;
}

Image<double> read_values(PlaneReader& reader, const Scene::Channel& channel, const Rect& region) {
  std::vector<Image<double>> samples = reader.read<double>(region, channel.first_sample, channel.samples);
  std::vector<double>& sum = samples.front().pixels;
  for (size_t i = 1; i < samples.size(); ++i)
    std::transform(sum.begin(), sum.end(), samples[i].pixels.begin(), sum.begin(), std::plus());
  return std::move(samples.front());
}

}  // namespace scanstain
