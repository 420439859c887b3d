#include "tools/replay/replay.h"

#include <future>
#include <thread>

namespace scanstain {
namespace {

void describe_scan(const SimulatedScanner& scanner, const ReplaySettings& settings, size_t prescan_frames,
                   wire::Begin& begin) {
  for (int index = 0; settings.has_plan && index < scanner.frame_count(); ++index)
    *begin.add_plan() = scanner.field(index);
  begin.set_prescan_frames(prescan_frames);
  // Whatever changes a frame makes it another scan; the order and the rate do not.
  const ScannerSettings& optics = settings.scanner;
  const std::string frames =
      text(begin.SerializeAsString(), scanner.field(scanner.frame_count() - 1).SerializeAsString(), ' ', optics.shading,
           ' ', optics.dark_level, ' ', optics.jitter_px, ' ', optics.jitter_px > 0 ? optics.seed : 0);
  begin.set_scan_key(text(begin.scan_key(), '-', std::hex, fnv1a(frames)));
}

wire::Status wait_for_results(ScanClient& client, int frame_count, Progress& progress) {
  progress.begin("analysing", frame_count);
  int64_t shown = 0;
  return client.wait([&](const wire::Status& status) {
    const int64_t analysed = std::max<int64_t>(shown, status.frames_analysed());
    progress.advance(analysed - std::exchange(shown, analysed));
  });
}

}  // namespace

wire::Status replay(const Slide& slide, int channel, wire::Begin begin, const ReplaySettings& settings,
                    const ServiceAccess& access, Progress& progress, const FrameTimer& timer) {
  const SimulatedScanner scanner(slide, channel, begin.pixel_size_um(), settings.scanner);
  const std::vector<int> prescan = scanner.spread_frames(settings.prescan_frames);
  describe_scan(scanner, settings, prescan.size(), begin);
  ScanClient client(access, settings.patience, begin, progress);
  if (client.status_on_connecting().state() == wire::Status::DONE)
    throw Error("the slide id '", begin.slide_id(),
                "' already has results, which are kept; choose another with --slide-id");
  for (const std::string& notice : client.status_on_connecting().notices()) progress.note(notice);

  const auto take = [&](int index, std::optional<int> prescan_index) {
    wire::Request request;
    wire::Frame& frame = *request.mutable_frame();
    *frame.mutable_field() = scanner.field(index);
    frame.mutable_field()->set_index(prescan_index.value_or(index));
    frame.set_prescan(prescan_index.has_value());
    frame.set_pixels(pixel_bytes(scanner.expose(index), begin.bit_depth()));
    return request;
  };
  for (int i = 0; i < std::ssize(prescan); ++i)
    if (!client.is_stored(i, true)) client.send(take(prescan[i], i));

  std::vector<int> order = scanner.scan_order();
  std::erase_if(order, [&](int index) { return client.is_stored(index, false); });
  std::vector<int> drops(order.size());
  Random random(settings.scanner.seed);
  for (int i = 0; i < settings.dropped_links && !order.empty(); ++i) ++drops[random.below(order.size())];

  progress.begin("scanning", std::ssize(order));
  const auto take_soon = [&](size_t place) { return std::async(std::launch::async, take, order[place], std::nullopt); };
  std::future<wire::Request> next = order.empty() ? std::future<wire::Request>() : take_soon(0);
  Clock::time_point start;
  for (size_t place = 0; place < order.size(); ++place) {
    const wire::Request request = next.get();
    if (place == 0) start = Clock::now();
    if (settings.frames_per_s > 0)
      std::this_thread::sleep_until(start + Seconds(static_cast<double>(place) / settings.frames_per_s));
    if (place + 1 < order.size()) next = take_soon(place + 1);
    const Clock::time_point sent = Clock::now();
    // A share past 1 sends the whole frame, and loses only its acknowledgement.
    for (int i = 0; i < drops[place]; ++i) client.drop_link_during(request, random.uniform(0, 1.3F));
    client.send(request);
    if (timer) timer(order[place], sent.time_since_epoch(), Clock::now().time_since_epoch());
    progress.advance(1);
  }
  const wire::Status ended = client.end(scanner.frame_count());
  return settings.waits ? wait_for_results(client, scanner.frame_count(), progress) : ended;
}

}  // namespace scanstain
