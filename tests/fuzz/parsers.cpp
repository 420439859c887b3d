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

Path write_tiny_model(ModelKind kind, const Path& path) {
  Graph graph;
  const bool stains = kind == ModelKind::kStain;
  const int inner = graph.add({.name = "down", .sources = {0}, .channels = 4, .stride = 2});
  graph.outputs = {stains
                       ? graph.add({.name = "up", .sources = {inner}, .channels = 2, .stride = 2, .transposed = true})
                       : graph.add({.name = "head", .sources = {inner}, .channels = kNucleusMapChannels, .kernel = 1})};
  Model model;
  model.kind = kind;
  model.network = with_formula_weights(graph);
  write_file(path, serialise_model(model));
  return path;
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

size_t MemoryStream::read_some(void* data, size_t most_bytes, Seconds timeout) {
  const size_t bytes = std::max<size_t>(1, std::min({most_bytes, unread.size(), 1 + unread.size() % 61}));
  read(data, bytes, timeout);
  return bytes;
}

FuzzedService::FuzzedService()
    : service_({.data_folder = folder_ / "data",
                .kept_free_bytes = 0,
                .models = {write_tiny_model(ModelKind::kStain, model_folder_ / "stain"),
                           write_tiny_model(ModelKind::kNuclei, model_folder_ / "nuclei"),
                           {"cpu", Precision::kFloat32, 1}}},
               silent_),
      console_(service_, {"", false, 1}) {
  service_.end_subscriptions();
}

std::vector<wire::Reply> FuzzedService::converse_with(std::string_view bytes) {
  MemoryStream link(bytes);
  ByteBudget budget(kLargestMessageBytes);
  try {
    converse(link, "test", service_, {}, budget, false);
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

std::string FuzzedService::browse_with(std::string_view bytes) {
  if (!service_.data().has_results("slide")) {
    wire::Begun begun;
    const Service::Slide slide = service_.begin(sample_begin(), begun);
    service_.store(slide, sample_frame(0));
    service_.end(slide, {});
    while (!is_over(Service::status(slide)) || fs::exists(service_.data().spool("slide"))) std::this_thread::yield();
  }
  MemoryStream link(bytes);
  try {
    console_.converse(link, false);
  } catch (const LinkLost&) {  // NOLINT(bugprone-empty-catch)
  }
  return link.written;
}

bool FuzzedService::has_strayed() const {
  return std::distance(fs::directory_iterator(folder_.path), {}) != 1 ||
         std::distance(fs::directory_iterator(folder_ / "data"), {}) != 3;
}

std::string mutated(std::string bytes, Random& random) {
  for (int changes = 1 + random.below(3); changes > 0 && !bytes.empty(); --changes) {
    // Most of the structure is near the start.
    const size_t place = random.below(random.chance(0.6F) ? std::min<size_t>(bytes.size(), 130) : bytes.size());
    switch (random.below(8)) {
      case 0:
        bytes.resize(place);
        break;
      case 1:
        bytes.insert(place, bytes.substr(random.below(bytes.size()), random.below(40)));
        break;
      case 2:
        bytes[place] = "\0\xFF\x7F/."[random.below(5)];
        break;
      default:
        bytes[place] = static_cast<char>(bytes[place] ^ 1 << random.below(8));
    }
  }
  return bytes;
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

std::string sample_browsing() {
  std::string bytes;
  for (const char* part : {"/tiles/0/0/0", "/cells?x=-5&y=0&side=99", "/files/cells.csv", "/density", "?since=1"})
    bytes += text("GET /api/slides/sl%69de", part, " HTTP/1.1\r\nHost: localhost:1\r\nRange: bytes=2-9\r\n\r\n");
  return bytes + "POST /login HTTP/1.1\r\nHost: [::1]\r\nContent-Length: 1\r\n\r\n ";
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
