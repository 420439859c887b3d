#include "tests/fuzz/parsers.h"

#include <cstring>

#include "io/sources/scan_source.h"
#include "model/model_file.h"
#include "tests/support/images.h"
#include "tests/support/plain_network.h"

namespace scanstain::testing {
namespace {

namespace fs = std::filesystem;

constexpr std::array kRecordNames{"slide", "0.frame", "end"};

Model tiny_model(ModelKind kind) {
  Graph graph;
  const bool stains = kind == ModelKind::kStain;
  const int inner = graph.add({.name = "down", .sources = {0}, .channels = 4, .stride = 2});
  graph.outputs = {stains
                       ? graph.add({.name = "up", .sources = {inner}, .channels = 2, .stride = 2, .transposed = true})
                       : graph.add({.name = "head", .sources = {inner}, .channels = kNucleusMapChannels, .kernel = 1})};
  Model model;
  model.kind = kind;
  model.network = with_formula_weights(graph);
  return parse_model(serialise_model(model), "tiny");
}

wire::Frame sample_frame(int index) {
  wire::Frame frame;
  const Rect rect{index * 12, 0, 16, 12};
  *frame.mutable_field() = field_at(index, rect, 1);
  frame.set_pixels(pixel_bytes(noise_image(rect, index), 16));
  return frame;
}

wire::Begin sample_begin() {
  wire::Begin begin;
  begin.set_slide_id("slide");
  begin.set_scan_key("key");
  begin.set_pixel_size_um(1);
  begin.set_bit_depth(16);
  begin.set_stage_orientation("flip-y");
  for (const int index : {0, 1}) *begin.add_plan() = sample_frame(index).field();
  return begin;
}

}  // namespace

void MemoryStream::read(void* data, size_t bytes, Seconds) {
  if (bytes > unread.size()) throw LinkLost("the bytes have run out");
  if (bytes > 0) std::memcpy(data, unread.data(), bytes);
  unread.remove_prefix(bytes);
}

void MemoryStream::write(std::string_view bytes, Seconds) { written += bytes; }

FuzzedService::FuzzedService()
    : service_({folder_ / "data", "", 0},
               {tiny_model(ModelKind::kStain), tiny_model(ModelKind::kNuclei), {"cpu", Precision::kFloat32, 1}},
               silent_) {
  service_.end_subscriptions();
}

std::vector<wire::Reply> FuzzedService::converse_with(std::string_view bytes) {
  MemoryStream link(bytes);
  ByteBudget budget(kLargestMessageBytes);
  try {
    converse(link, service_, {}, budget, false);
  } catch (const LinkLost&) {  // NOLINT(bugprone-empty-catch): the two ways in which a link may end
  } catch (const Refused&) {   // NOLINT(bugprone-empty-catch)
  }
  for (const Path& spool : std::vector<Path>(fs::directory_iterator(folder_ / "data/spool"), {})) {
    wire::SpooledSlide record;
    wire::Begun begun;
    try {
      read_record_header(File(spool / "slide", File::Mode::kRead), record);
    } catch (const Error&) {
      continue;  // the lock, or a slide that has just finished
    }
    if (const Service::Slide slide = service_.begin(record.begin(), begun)) service_.abort(slide);
  }
  for (const Path& results : std::vector<Path>(fs::directory_iterator(folder_ / "data/slides"), {}))
    fs::remove_all(results);
  std::vector<wire::Reply> replies;
  for (MemoryStream answers(link.written); !answers.unread.empty();) replies.push_back(read_reply(answers, {}));
  return replies;
}

bool FuzzedService::has_strayed() const {
  return std::distance(fs::directory_iterator(folder_.path), {}) != 1 ||
         std::distance(fs::directory_iterator(folder_ / "data"), {}) != 2;
}

std::string sample_conversation() {
  std::array<wire::Request, 6> requests;
  requests[0].mutable_hello()->set_version(kProtocolVersion);
  *requests[1].mutable_begin() = sample_begin();
  *requests[2].mutable_frame() = sample_frame(1);
  *requests[3].mutable_frame() = sample_frame(0);
  requests[4].mutable_end()->set_frame_count(3);
  requests[5].mutable_subscribe()->set_slide_id("slide");
  std::string bytes;
  for (const wire::Request& request : requests) bytes += framed(request);
  return bytes;
}

std::vector<std::string> sample_records() {
  const ScratchFolder folder;
  wire::SpooledSlide slide;
  *slide.mutable_begin() = sample_begin();
  const Spool spool(folder.path, slide);
  spool.store(Spool::header_of(sample_frame(0)), sample_frame(0).pixels());
  spool.store(wire::End());
  return {read_file(folder / kRecordNames[0]), read_file(folder / kRecordNames[1]),
          read_file(folder / kRecordNames[2])};
}

int wrong_frames_from_spool(std::string_view bytes) {
  static const std::vector<std::string> kSound = sample_records();
  const ScratchFolder folder;
  int wrong = 0;
  for (size_t replaced = 0; replaced < kSound.size(); ++replaced) {
    for (size_t i = 0; i < kSound.size(); ++i) write_file(folder / kRecordNames[i], i == replaced ? bytes : kSound[i]);
    std::optional<Inbox> inbox;
    try {
      inbox.emplace(Spool(folder.path));
    } catch (const Error&) {
      continue;
    }
    std::vector<std::string> damaged;
    for (const wire::SpooledFrame& frame : inbox->recover(damaged)) {
      if (!inbox->spool().are_pixels_intact(frame)) continue;
      const FramePosition position = position_of(frame.field());
      const Image16 pixels =
          inbox->spool().read(position.index, frame.prescan(), {0, 0, position.width, position.height});
      wrong += pixel_bytes(pixels, 16) == sample_frame(0).pixels() ? 0 : 1;
    }
  }
  return wrong;
}

}  // namespace scanstain::testing
