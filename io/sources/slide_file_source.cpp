#include "io/sources/scan_source.h"

namespace scanstain {
namespace {

/// One scene of a finished slide, cut into frames.
class SlideFileSource final : public ScanSource {
 public:
  SlideFileSource(const Path& path, int place, SourceChoices choices)
      : file_(open_slide_file(path)), place_(place), choices_(std::move(choices)) {
    for (const Path& part : file_.files)
      if (file_signature(part).empty()) throw Error("its part ", part.filename().string(), " is missing");
    const std::vector<int> scenes = file_.specimens();
    scene_count = file_.files.front() == path ? static_cast<int>(scenes.size()) : 0;
    if (scene_count > 1 && place < scene_count) name_suffix = '-' + scene_label(scenes[place]);
  }

  void poll() override {
    if (description) return;
    const std::string signature = file_signature(file_);
    const bool is_one_file = file_.files.size() == 1;
    if (!is_one_file && !stillness_.observe(signature, choices_.quiet_time)) return;
    is_hopeless = is_one_file;
    SlideInput input(file_, file_.specimens().at(place_), choices_);
    is_hopeless = false;
    slide_ = std::move(input.slide);
    channel_ = input.channel;
    const SlideInfo& info = slide_->info();
    wire::Begin begin = describe_slide(info, channel_, input.pixel_size_um);
    begin.set_scan_key(scan_key(file_.path, signature + name_suffix));
    begin.set_stitched(true);
    const Rect grid = info.bounds().tiles(kFrameWidthPx, kFrameHeightPx);
    for (int index = 0; index < grid.width * grid.height; ++index) {
      frames.push_back(field_at(index, frame_rect(index), begin.pixel_size_um()));
      *begin.add_plan() = frames.back();
    }
    description = std::move(begin);
    is_finished = true;
  }

  Image16 read(int index, const Rect& part) const override {
    const Rect frame = frame_rect(index);
    Image16 image = slide_->read(channel_, part.moved(frame.x, frame.y));
    image.rect = part;
    return image;
  }

 private:
  static constexpr int kFrameWidthPx = 4 * kSweepBlockPx, kFrameHeightPx = kSweepBlockPx;

  Rect frame_rect(int index) const {
    const Rect bounds = slide_->info().bounds();
    const int columns = ceil_div(bounds.width, kFrameWidthPx);
    return bounds.intersection(
        {index % columns * kFrameWidthPx, index / columns * kFrameHeightPx, kFrameWidthPx, kFrameHeightPx});
  }

  const SlideFile file_;
  const int place_;
  const SourceChoices choices_;
  Stillness stillness_;
  std::unique_ptr<Slide> slide_;
  int channel_ = 0;
};

}  // namespace

std::unique_ptr<ScanSource> open_scene_source(const Path& path, int place, const SourceChoices& choices) {
  return std::make_unique<SlideFileSource>(path, place, choices);
}

}  // namespace scanstain
