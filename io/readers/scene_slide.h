#pragma once

#include <deque>

#include "io/readers/grey_scale.h"
#include "io/readers/scene.h"

namespace scanstain {

struct PlaneChoice {
  static constexpr int kMaximum = -1;  ///< As `z`: each pixel's brightest value in any focal plane.
  int z = 0, t = 0;
};

/// A scene at one focus and time. A channel whose type is not 8 or 16 unsigned bits is read whole when it is first
/// needed, on `threads` threads, to find its grey scale.
class SceneSlide : public Slide {
 public:
  SceneSlide(Scene scene, PlaneChoice choice, int threads);

  const SlideInfo& info() const override { return info_; }
  Image16 read(int channel, const Rect& region) const override;
  GreyScale grey_scale(int channel) const { return opened(channel).scale; }
  /// Empty for a channel whose type needs no scale.
  ValueSurvey survey(int channel) const;
  /// In place of the channel's own, if its type needs one. Call it before the channel is read.
  void fix_grey_scale(int channel, const GreyScale& scale) { channels_.at(channel).fixed_scale = scale; }
  void add_notice(std::string notice) { info_.notices.push_back(std::move(notice)); }

 protected:
  const Scene scene_;

 private:
  struct OpenChannel {
    std::mutex opening;
    std::deque<PlaneReader> planes;
    GreyScale scale;
    std::optional<GreyScale> fixed_scale;
  };

  std::deque<PlaneReader> open_planes(int channel) const;
  OpenChannel& opened(int channel) const;

  const PlaneChoice choice_;
  const int threads_;
  SlideInfo info_;
  mutable std::vector<OpenChannel> channels_;
};

}  // namespace scanstain
