#include "tools/training/split.h"

#include <map>

#include "common/error.h"

namespace scanstain {
namespace {

/// Cuts across the longer side, at an edge between places.
std::pair<Rect, Rect> cut_band(const Rect& bounds, const std::vector<Place>& places, int every) {
  const bool is_wide = bounds.width >= bounds.height;
  std::map<int, double, std::greater<>> weights;
  double total = 0;
  for (const Place& place : places) {
    weights[is_wide ? place.centres.x : place.centres.y] += place.weight;
    total += place.weight;
  }
  if (weights.size() < 2) throw Error("there is too little tissue to keep any for validation; add slides");
  weights.erase(std::prev(weights.end()));
  int cut = 0;
  double beyond = 0;
  for (const auto& [edge, weight] : weights) {
    if (beyond > 0 && beyond + weight / 2 > total / every) break;
    beyond += weight;
    cut = edge;
  }
  if (is_wide) return {{0, 0, cut, bounds.height}, {cut, 0, bounds.width - cut, bounds.height}};
  return {{0, 0, bounds.width, cut}, {0, cut, bounds.width, bounds.height - cut}};
}

}  // namespace

bool is_held_out(size_t index, size_t count, size_t every) {
  const size_t period = std::min(every, count);
  return period > 1 && index % period == period - 1;
}

Split split_set(const StainedSet& set, int every, int crop_px) {
  Split split;
  const std::vector<Place> places = set.places(crop_px);
  const size_t images = set.members.size(), slides = set.slide_count();
  if (images == 1 && !set.is_patches()) {
    const auto [kept, band] = cut_band(set.members.front().bounds, places, every);
    split = {{{0, kept}},
             {{0, band}},
             {},
             text("One slide, but for a band of ", band.width, " x ", band.height, " pixels at (", band.x, ", ", band.y,
                  ").")};
  } else {
    for (const Part& part : set.whole()) {
      const bool held_out = slides > 1 ? is_held_out(set.members[part.image].slide, slides, every)
                            : set.is_patches()
                                ? static_cast<size_t>(part.image) >= images - std::max<size_t>(1, images / every)
                                : is_held_out(part.image, images, every);
      (held_out ? split.validation : split.training).push_back(part);
    }
    split.description = text(split.training.size(), " of ", images, set.is_patches() ? " patches" : " file(s)",
                             " from ", slides, " slide(s), split by ", slides > 1 ? "slide." : "region.");
  }
  std::vector<Rect> trained(images);
  for (const Part& part : split.training) trained[part.image] = part.rect;
  std::copy_if(places.begin(), places.end(), std::back_inserter(split.places),
               [&](const Place& place) { return trained[place.image].contains(place.centres); });
  if (split.places.empty() || split.places.size() == places.size())
    throw Error("the images kept for ", split.places.empty() ? "training" : "validation",
                " show no tissue; add slides, leave out the empty ones, or change --hold-out-every");
  return split;
}

}  // namespace scanstain
