#include "firmware-host/health/warnings.h"

#include "io/html_page.h"

namespace scanstain {
namespace {

constexpr double kHotC = 85;
constexpr const char* kFreeTheDisk = "Copy finished slides off the device, and delete them from its slides folder.";

std::string frames_text(int64_t count) { return text(count, count == 1 ? " frame" : " frames"); }

void add_device_warnings(const ServiceState& state, std::vector<Warning>& found) {
  if (state.is_stuck)
    found.push_back({"stuck", true, "", "Staining has made no progress for five minutes.",
                     "Restart the service. No frame is lost."});
  if (const DiskState& disk = state.disk; disk.free_bytes < disk.kept_free_bytes)
    found.push_back({"disk-full", true, "",
                     text("The disk is full, with ", gigabytes(disk.free_bytes), " free, so new slides are refused."),
                     kFreeTheDisk});
  else if (const std::string problem = low_disk_problem(disk); !problem.empty())
    found.push_back({"disk-low", false, "", problem, kFreeTheDisk});
  if (!state.model_problem.empty())
    found.push_back(
        {"model-fallback", false, "", state.model_problem, "Flash the wanted model again before you scan."});
  if (state.temperature_c && *state.temperature_c >= kHotC)
    found.push_back(
        {"device-hot", false, "",
         text("The device is hot: ", fixed(*state.temperature_c, 0), " °C. It may slow down or switch off."),
         "Check that its fan turns and its vents are clear."});
  for (const std::string& problem : state.source_problems)
    found.push_back(
        {"source-unreadable", false, "", problem, "Check the watched folder. It is tried again by itself."});
}

void add_slide_warnings(const SlideState& slide, double longest_silence_s, std::vector<Warning>& found) {
  const wire::Status& status = slide.status;
  const std::string& id = status.slide_id();
  if (status.state() == wire::Status::FAILED)
    found.push_back({"slide-failed", true, id, text("Staining failed: ", slide.failure, '.'),
                     "Remove the cause. The frames are kept, and it is tried again every minute."});
  if (slide.silent_s > longest_silence_s)
    found.push_back(
        {"scanner-silent", false, id, text("The scanner has sent nothing for ", duration_text(slide.silent_s), '.'),
         "Check that the scan is running and the scanner is connected. The slide goes on when frames come."});
  else if (slide.is_behind)
    found.push_back({"falling-behind", false, id,
                     text("Staining is falling behind the scanner: ",
                          status.frames_received() - status.frames_analysed(), " frames are waiting."),
                     "Nothing is lost, but results will come after the scan. To avoid that, scan more slowly or flash "
                     "a smaller model."});
  if (status.frames_missing() > 0)
    found.push_back({"frames-missing", false, id,
                     frames_text(status.frames_missing()) + " did not arrive, so some tissue is not counted.",
                     "Check the scanner's log, and scan the slide again if that tissue matters."});
  for (Warning& warning : quality_warnings(id, slide.quality)) found.push_back(std::move(warning));
}

}  // namespace

std::string low_disk_problem(const DiskState& disk) {
  const uint64_t left = disk.free_bytes - std::min(disk.free_bytes, disk.promised_bytes);
  if (left >= disk.typical_slide_bytes) return {};
  return text("The disk is low: ", gigabytes(left), " are left, and a scan of 15 x 15 mm needs ",
              gigabytes(disk.typical_slide_bytes), '.');
}

std::vector<Warning> quality_warnings(const std::string& slide_id, const QualityTally& quality) {
  const auto matters = [&](int frames) { return frames >= std::clamp(quality.with_tissue / 20, 1, 10); };
  std::vector<Warning> found;
  if (matters(quality.blurred))
    found.push_back({"out-of-focus", false, slide_id,
                     text("The image is out of focus in ", quality.blurred, " of ", frames_text(quality.with_tissue),
                          " with tissue, so counts there are unreliable."),
                     "Check the focus points and that the slide lies flat, and scan it again."});
  if (matters(quality.saturated))
    found.push_back(
        {"saturated", false, slide_id,
         text("The camera is saturated in ", frames_text(quality.saturated), ", so counts there are unreliable."),
         "Shorten the exposure or dim the lamp, and scan the slide again."});
  return found;
}

std::vector<Warning> warnings_for(const ServiceState& state) {
  std::vector<Warning> found;
  add_device_warnings(state, found);
  for (const SlideState& slide : state.slides) add_slide_warnings(slide, state.longest_silence_s, found);
  std::stable_partition(found.begin(), found.end(), [](const Warning& warning) { return warning.is_fault; });
  return found;
}

}  // namespace scanstain
