#include "io/colour_slide.h"

#include "io/readers/scene_samples.h"
#include "io/slide_choices.h"

namespace scanstain {
namespace {

/// Empty unless the scene suits.
std::optional<int> white_of(const Scene& scene) {
  constexpr double kDarkestTissueShare = 0.25;
  const Scene::Channel& first = scene.channels().front();
  if (!first.format.is_colour || !first.is_plain() || named_nuclear_channel(scene.info())) return std::nullopt;
  const ColourSample sample = sample_colours(scene, first);
  // A field that tissue fills has no bright background, but is still far brighter than fluorescence.
  if (!sample.is_brightfield && (sample.only_colour || sample.median < kDarkestTissueShare * sample.white))
    return std::nullopt;
  return std::max(1, round_int(sample.white));
}

}  // namespace

bool ColourSlide::suits(const Scene& scene) { return white_of(scene).has_value(); }

ColourSlide::ColourSlide(const Scene& scene, const ReadChoices& choices)
    : path_(scene.path()), info_(scene.info()), white_(white_of(scene).value_or(0)) {
  if (white_ == 0) throw Error(path_.string(), " is not a brightfield picture in colour, with 8 or 16 bits");
  const PlaneChoice choice = choose_plane(scene, 1, choices);
  if (choice.z == PlaneChoice::kMaximum) throw Error("--z max is for fluorescence; choose one focal plane");
  auto plane = scene.plane(0, choice.z, choice.t);
  if (!plane) throw Error(path_.string(), " was not acquired at --z ", choice.z, " and --t ", choice.t);
  reader_ = std::make_unique<PlaneReader>(std::move(plane));
}

Colours ColourSlide::read(const Rect& region) const {
  std::vector<Image16> planes = reading(path_, [&] { return reader_->read<uint16_t>(region, 0, 3); });
  return {std::move(planes[0]), std::move(planes[1]), std::move(planes[2])};
}

}  // namespace scanstain
