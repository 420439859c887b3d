#include "firmware-host/service/admission.h"

#include <set>

#include "common/json.h"
#include "io/readers/slide_file.h"
#include "io/slide_choices.h"

namespace scanstain {
namespace {

constexpr auto kInvalid = wire::Refusal::INVALID;
constexpr size_t kLongestNameBytes = 200, kLongestNoticeBytes = 1000, kMostNotices = 20;
constexpr uint32_t kLongestSidePx = 1 << 15, kMostPrescanFrames = 1000, kHighestIndex = 1'000'000;
constexpr double kFarthestUm = 1e7;
constexpr int kCrowdingPx = 1024, kMostFramesInSquare = 1024;

bool is_unsafe(char letter) {
  return letter == '/' || letter == '\\' || letter == 0x7F || static_cast<unsigned char>(letter) < ' ';
}

void check_length(const std::string& value, size_t most_bytes, const char* name) {
  if (value.size() > most_bytes) throw Refused(kInvalid, name, " is longer than ", most_bytes, " bytes");
}

void check_pixel_size(double size_um, const char* name) {
  if (!(size_um >= kFinestPixelUm && size_um <= kCoarsestPixelUm))
    throw Refused(kInvalid, name, " is ", size_um, ", outside the ", kFinestPixelUm, " to ", kCoarsestPixelUm,
                  " um in which nuclei can be analysed");
}

}  // namespace

void check_slide_id(const std::string& id) {
  check_length(id, kLongestNameBytes, "the slide id");
  if (id.empty() || id.front() == '.' || std::any_of(id.begin(), id.end(), is_unsafe) || id != valid_utf8(id))
    throw Refused(kInvalid,
                  "a slide id names a folder: it must not be empty, start with a dot, or have a slash, a "
                  "backslash or a control character");
}

std::string slide_id_for(const Path& source, const std::string& suffix) {
  Path name = std::filesystem::absolute(source / "").lexically_normal().parent_path().filename();
  if (!std::filesystem::is_directory(source)) name = slide_stem(source);
  std::string id = valid_utf8(valid_utf8(name).substr(0, kLongestNameBytes - 12 - suffix.size())) + suffix;
  std::replace_if(id.begin(), id.end(), is_unsafe, '_');
  return id.empty() || id.front() == '.' ? '_' + id : id;
}

void check_field(const wire::Field& field, uint32_t bit_depth) {
  if (field.index() >= kHighestIndex) throw Refused(kInvalid, "a frame's index must be below ", kHighestIndex);
  const std::string frame = text("frame ", field.index());
  if (std::min(field.width(), field.height()) == 0 || std::max(field.width(), field.height()) > kLongestSidePx ||
      uint64_t{field.width()} * field.height() * bytes_per_pixel(bit_depth) > kLargestFrameBytes)
    throw Refused(kInvalid, frame, " is ", field.width(), " x ", field.height(), " pixels; a side has 1 to ",
                  kLongestSidePx, ", and a frame at most ", kLargestFrameBytes, " bytes");
  if (!(std::abs(field.x_um()) <= kFarthestUm && std::abs(field.y_um()) <= kFarthestUm))
    throw Refused(kInvalid, frame, " is at (", field.x_um(), ", ", field.y_um(),
                  "); positions are in micrometres, within 10 m of 0");
  check_length(field.scene(), kLongestNameBytes, "a scene's name");
}

void check_begin(const wire::Begin& begin) {
  check_slide_id(begin.slide_id());
  if (begin.scan_key().empty()) throw Refused(kInvalid, "scan_key is empty; give any text that no other scan has");
  check_length(begin.scan_key(), kLongestNameBytes, "scan_key");
  check_length(begin.channel_name(), kLongestNameBytes, "channel_name");
  check_pixel_size(begin.pixel_size_um(), "pixel_size_um");
  if (begin.prescan_pixel_size_um() != 0) check_pixel_size(begin.prescan_pixel_size_um(), "prescan_pixel_size_um");
  if (begin.bit_depth() < 8 || begin.bit_depth() > 16)
    throw Refused(kInvalid, "bit_depth is ", begin.bit_depth(), ", not 8 to 16");
  if (begin.prescan_frames() > kMostPrescanFrames)
    throw Refused(kInvalid, "a prescan has at most ", kMostPrescanFrames, " frames");
  if (begin.notices().size() > static_cast<int>(kMostNotices))
    throw Refused(kInvalid, "a slide has at most ", kMostNotices, " notices");
  for (const std::string& notice : begin.notices()) check_length(notice, kLongestNoticeBytes, "a notice");
  check_length(begin.stage_orientation(), kLongestNameBytes, "stage_orientation");
  try {
    if (!begin.stage_orientation().empty()) named_orientation(begin.stage_orientation());
  } catch (const Error& error) {
    throw Refused(kInvalid, error.what());
  }
  if (begin.plan().size() > static_cast<int>(kMostFrames))
    throw Refused(kInvalid, "a slide has at most ", kMostFrames, " frames");
  std::set<uint32_t> indices;
  for (const wire::Field& field : begin.plan()) {
    check_field(field, begin.bit_depth());
    if (!indices.insert(field.index()).second) throw Refused(kInvalid, "the plan has index ", field.index(), " twice");
  }
  const ScanExtent fits(begin);
}

FramePosition position_of(const wire::Field& field) {
  return {static_cast<int>(field.index()),
          {field.x_um(), field.y_um()},
          static_cast<int>(field.width()),
          static_cast<int>(field.height())};
}

ScanExtent::ScanExtent(const wire::Begin& begin) : pixel_size_um_(begin.pixel_size_um()) {
  for (const wire::Field& field : begin.plan()) {
    check(field);
    add(field);
  }
  crowding_.clear();  // the frames themselves are counted again
}

Rect ScanExtent::centre_px(const wire::Field& field) const {
  return {floor_int(field.x_um() / pixel_size_um_), floor_int(field.y_um() / pixel_size_um_), 1, 1};
}

void ScanExtent::check(const wire::Field& field) const {
  const Rect centres = centres_px_.joined(centre_px(field));
  const int side = std::max<int>(longest_side_px_, static_cast<int>(std::max(field.width(), field.height())));
  const double width = centres.width + side, height = centres.height + side;
  if (std::max(width, height) > kMaxSidePx || width * height > kMaxGigapixels * 1e9)
    throw Refused(kInvalid, "frame ", field.index(), " would make the slide ", width * pixel_size_um_ / 1000, " x ",
                  height * pixel_size_um_ / 1000, " mm, past the limit of ", kMaxSidePx, " pixels a side or ",
                  kMaxGigapixels, " gigapixels; are its position and the pixel size in micrometres?");
  const Rect square = centre_px(field).tiles(kCrowdingPx);
  if (const auto found = crowding_.find({square.x, square.y});
      found != crowding_.end() && found->second >= kMostFramesInSquare)
    throw Refused(kInvalid, "more than ", kMostFramesInSquare, " frames lie within ", kCrowdingPx, " pixels of frame ",
                  field.index(), "; are positions in micrometres?");
}

void ScanExtent::add(const wire::Field& field) {
  centres_px_ = centres_px_.joined(centre_px(field));
  longest_side_px_ = std::max<int>(longest_side_px_, static_cast<int>(std::max(field.width(), field.height())));
  const Rect square = centre_px(field).tiles(kCrowdingPx);
  ++crowding_[{square.x, square.y}];
}

uint64_t disk_need_bytes(double pixels, const wire::Begin& begin) {
  constexpr double kCopiesOfPixels = 3,
                   kBytesPerMm2 = 22e6;  // the latter for cell tables, working images and the console
  const double area_mm2 = pixels * begin.pixel_size_um() * begin.pixel_size_um() * 1e-6;
  return static_cast<uint64_t>(pixels * bytes_per_pixel(begin.bit_depth()) * kCopiesOfPixels + area_mm2 * kBytesPerMm2);
}

double planned_pixels(const wire::Begin& begin) {
  double pixels = 0;
  for (const wire::Field& field : begin.plan()) pixels += static_cast<double>(field.width()) * field.height();
  return pixels;
}

}  // namespace scanstain
