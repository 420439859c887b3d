#include "firmware-host/console/slide_pages.h"

#include <charconv>

#include "common/letter_case.h"
#include "firmware-host/health/overview.h"
#include "firmware-host/report_pictures.h"

namespace scanstain {
namespace {

namespace fs = std::filesystem;

constexpr int kTilePx = 256, kFarthestPx = 1 << 28;
constexpr double kWidestOutlinedUm = 1000;
constexpr size_t kKeptSlides = 6, kListedSlides = 20;
constexpr std::array<std::pair<const char*, const char*>, 8> kFileTypes{{{"report.html", "text/html; charset=utf-8"},
                                                                         {kStainImageName, "image/tiff"},
                                                                         {"cells.csv", "text/csv"},
                                                                         {"cells.geojson", "application/geo+json"},
                                                                         {kAllOutlinesName, "application/geo+json"},
                                                                         {kQualityTableName, "text/csv"},
                                                                         {"summary.json", "application/json"},
                                                                         {"profile.json", "application/json"}}};

int whole_number(const std::string& digits, int lowest, int highest) {
  int value = 0;
  const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (problem != std::errc() || end != digits.data() + digits.size() || value < lowest || value > highest)
    throw http::Failure(400, "a number in the address is not from ", lowest, " to ", highest);
  return value;
}

int optional_number(const http::Request& request, const char* name) {
  return request.parameter(name).empty() ? 0 : whole_number(request.parameter(name), 0, INT_MAX);
}

Json rect_json(const Rect& rect) { return {rect.x, rect.y, rect.width, rect.height}; }

Json view_json(const SlideState& state, const SlidePicture& picture, double pixel_size_um,
               const CellThresholds& thresholds) {
  return {{"slide", slide_json(state)},
          {"pixel_size_um", pixel_size_um},
          {"level_count", picture.level_count()},
          {"colours", kChannelColours},
          {"density_colours", kDensityColours},
          {"fully_lit", {1, fully_lit_level(thresholds.cd3), fully_lit_level(thresholds.cd8)}}};
}

Json describe_live(const LiveView& view, const LiveView::Setting& setting, const http::Request& request) {
  view.note_looked_at();
  const LivePicture::Changes changes = setting.picture->changes_since(optional_number(request, "since"));
  Json rects = changes.rects ? Json::array() : Json();
  for (const Rect& rect : changes.rects.value_or(std::vector<Rect>())) rects.push_back(rect_json(rect));
  Json facts = view_json(view.state(), *setting.picture, setting.placement.pixel_size_um, view.thresholds());
  facts.update({{"layout", text(setting.layout)}, {"version", changes.version}, {"changed", rects}});
  return facts;
}

template <class Marks>
Json frames_json(const Marks& marks) {
  Json frames = Json::array();
  for (const auto& [rect, state] : marks) frames.emplace_back(rect_json(rect)).push_back(state);
  return frames;
}

http::Response tile(const SlidePicture& picture, std::span<const std::string> place) {
  const int level = whole_number(place[0], 0, picture.level_count() - 1), farthest = (kFarthestPx >> level) / kTilePx;
  const Rect rect{kTilePx * whole_number(place[1], -farthest, farthest),
                  kTilePx * whole_number(place[2], -farthest, farthest), kTilePx, kTilePx};
  std::string bytes = differenced_bytes(picture.read(level, rect));
  if (bytes.empty()) return {.status = 204};
  return {.type = "application/octet-stream", .body = std::move(bytes)};
}

http::Response cells(const SlidePicture& picture, double pixel_size_um, const http::Request& request) {
  const auto position = [&](const char* name) {
    return whole_number(request.parameter(name), -kFarthestPx, kFarthestPx);
  };
  const int side = whole_number(request.parameter("side"), 1, ceil_int(kWidestOutlinedUm / pixel_size_um));
  const std::string features = picture.cell_features({position("x"), position("y"), side, side});
  return {.type = "application/geo+json",
          .body = text(kGeoJsonStart, std::string_view(features).substr(features.empty() ? 0 : 1), kGeoJsonEnd)};
}

Json density_json(const SlidePicture& picture) {
  const CellMap::Density density = picture.density();
  std::vector<int64_t> cd3;
  cd3.reserve(density.bins.pixels.size());
  for (const Counts& bin : density.bins.pixels) cd3.push_back(bin.total > 0 ? bin.cd3 : -1);
  return {{"bin_px", density.bin_px}, {"bins", rect_json(density.bins.rect)}, {"cd3", cd3}};
}

http::Response picture_part(const SlidePicture& picture, double pixel_size_um, std::span<const std::string> path,
                            const http::Request& request) {
  if (path.size() == 4 && path[0] == "tiles") return tile(picture, path.subspan(1));
  if (path.size() == 1 && path[0] == "cells") return cells(picture, pixel_size_um, request);
  if (path.size() == 1 && path[0] == "density") return json_response(density_json(picture));
  throw http::Failure(404, "the slide has no such part");
}

}  // namespace

http::Response json_response(const Json& value) {
  return {.type = "application/json", .body = json_text(value) + '\n'};
}

std::shared_ptr<const SlidePages::Finished> SlidePages::find_finished(const std::string& id) {
  const std::optional<fs::file_time_type> written = service_.data().finish_time(id);
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const Finished> slide;
  recent_.remove_if([&](const std::shared_ptr<const Finished>& kept) {
    if (kept->id == id && kept->written == written) slide = kept;
    return kept->id == id;
  });
  if (!written) return nullptr;
  recent_.push_front(slide ? slide : std::make_shared<Finished>(id, service_.data(), *written));
  if (recent_.size() > kKeptSlides) recent_.pop_back();
  return recent_.front();
}

void SlidePages::close_deleted() {
  const std::lock_guard lock(mutex_);
  recent_.remove_if(
      [&](const std::shared_ptr<const Finished>& kept) { return !service_.data().finish_time(kept->id); });
}

Json SlidePages::list(const http::Request& request) const {
  const DataFolder& data = service_.data();
  const std::string wanted = lower_case(request.parameter("find"));
  std::vector<std::string> ids = data.finished_slides();
  std::erase_if(ids, [&](const std::string& id) { return lower_case(id).find(wanted) == std::string::npos; });
  Json slides = Json::array();
  for (size_t i = optional_number(request, "skip"); i < ids.size() && slides.size() < kListedSlides; ++i) {
    try {
      slides.push_back(slide_json(finished_state(ids[i], data.results(ids[i]), data.summary(ids[i]))));
    } catch (const Error& error) {
      slides.push_back({{"id", ids[i]}, {"state", "unreadable"}, {"notices", {error.what()}}});
    }
  }
  return {{"count", ids.size()}, {"page_size", kListedSlides}, {"slides", slides}};
}

Json SlidePages::describe(const Finished& slide) const {
  const Path folder = service_.data().results(slide.id);
  const StoredSummary& summary = slide.summary;
  Json files = Json::array();
  for (const auto& [name, type] : kFileTypes) {
    std::error_code absent;
    if (const uint64_t bytes = fs::file_size(folder / name, absent); !absent)
      files.push_back({{"name", name}, {"bytes", bytes}});
  }
  Json facts = view_json(finished_state(slide.id, folder, summary), slide.picture, summary.grid.pixel_size_um,
                         summary.thresholds);
  facts.update({{"layout", summary.finished},
                {"version", 0},
                {"changed", Json::array()},
                {"bounds", rect_json(summary.grid.bounds)},
                {"files", files}});
  return facts;
}

http::Response SlidePages::download(const Finished& slide, const std::string& name) const {
  const Path path = service_.data().results(slide.id) / name;
  const auto* known = std::ranges::find_if(kFileTypes, [&](const auto& file) { return file.first == name; });
  if (known == kFileTypes.end() || !fs::exists(path)) throw http::Failure(404, "the slide has no such file");
  return {
      .type = known->second,
      .headers = {{"Content-Disposition", text(name == "report.html" ? "inline" : "attachment", "; filename*=UTF-8''",
                                               http::percent_encoded(slide.id + '-' + name))},
                  {"Content-Security-Policy",
                   "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"},
                  {"ETag", text('"', fs::last_write_time(path).time_since_epoch().count(), '"')}},
      .file = std::make_unique<File>(path, File::Mode::kRead)};
}

http::Response SlidePages::answer(std::span<const std::string> path, const http::Request& request) {
  if (path.empty()) return json_response(list(request));
  const std::string& id = path[0];
  try {
    check_slide_id(id);
  } catch (const Refused& refused) {
    throw http::Failure(404, refused.what());
  }
  path = path.subspan(1);
  // The view is taken first, so that a slide that finishes just now is found one way or the other.
  const std::shared_ptr<const LiveView> view = service_.find_view(id);
  if (const std::shared_ptr<const Finished> slide = find_finished(id)) {
    if (path.empty()) return json_response(describe(*slide));
    if (path.size() == 2 && path[0] == "files") return download(*slide, path[1]);
    if (path.size() == 1 && path[0] == "frames") return json_response(frames_json(slide->summary.flagged_tiles));
    return picture_part(slide->picture, slide->summary.grid.pixel_size_um, path, request);
  }
  if (!view) throw http::Failure(404, "there is no such slide");
  const LiveView::Setting setting = view->setting();
  if (path.empty()) return json_response(describe_live(*view, setting, request));
  if (path.size() == 1 && path[0] == "frames") return json_response(frames_json(view->frames()));
  return picture_part(*setting.picture, setting.placement.pixel_size_um, path, request);
}

}  // namespace scanstain
