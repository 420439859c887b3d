#include "io/slide_choices.h"
#include "io/sources/scan_source.h"

namespace scanstain {
namespace {

/// A finished slide, cut into frames.
class SlideFileSource final : public ScanSource {
 public:
  SlideFileSource(Path path, SourceChoices choices) : path_(std::move(path)), choices_(std::move(choices)) {}

  void poll() override {
    if (description) return;
    const std::string signature = file_signature(path_);
    slide_ = open_slide(path_);
    const SlideInfo& info = slide_->info();
    channel_ = choose_nuclear_channel(info, choices_.channel);
    wire::Begin begin = describe_slide(info, channel_, choose_pixel_size_um(info, choices_.pixel_size_um));
    begin.set_scan_key(scan_key(path_, signature));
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
  static constexpr int kFrameWidthPx = 4096, kFrameHeightPx = 1024;  // the readers cache for bands this high

  Rect frame_rect(int index) const {
    const Rect bounds = slide_->info().bounds();
    const int columns = ceil_div(bounds.width, kFrameWidthPx);
    return bounds.intersection(
        {index % columns * kFrameWidthPx, index / columns * kFrameHeightPx, kFrameWidthPx, kFrameHeightPx});
  }

  Path path_;
  SourceChoices choices_;
  std::unique_ptr<Slide> slide_;
  int channel_ = 0;
};

}  // namespace

std::unique_ptr<ScanSource> open_slide_file(const Path& path, const SourceChoices& choices) {
  return std::make_unique<SlideFileSource>(path, choices);
}

}  // namespace scanstain
