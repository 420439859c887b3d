#include "firmware-host/health/overview.h"

#include "common/letter_case.h"
#include "firmware-host/health/warnings.h"

namespace scanstain {
namespace {

constexpr int kOverviewFormatVersion = 1;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json name_json(const wire::ModelName& model) { return {{"name", model.name()}, {"sha256", model.sha256()}}; }

class Metrics {
 public:
  using Labels = std::initializer_list<std::pair<const char*, std::string>>;

  void declare(const char* name, const char* help) {
    name_ = text("scanstain_", name);
    lines +=
        text("# HELP ", name_, ' ', help, "\n# TYPE ", name_, name_.ends_with("_total") ? " counter\n" : " gauge\n");
  }
  /// Null is left out.
  void sample(const Json& value, Labels labels = {}) {
    if (value.is_null()) return;
    std::string list;
    for (const auto& [key, word] : labels) list += text(list.empty() ? '{' : ',', key, "=\"", escaped(word), '"');
    lines += text(name_, list, list.empty() ? " " : "} ", value.dump(), '\n');
  }
  void single(const char* name, const char* help, const Json& value) {
    if (value.is_null()) return;
    declare(name, help);
    sample(value);
  }

  std::string lines;

 private:
  static std::string escaped(const std::string& word) {
    std::string result;
    for (const char letter : word)
      result += letter == '\n' ? "\\n" : text(letter == '\\' || letter == '"' ? "\\" : "", letter);
    return result;
  }

  std::string name_;
};

}  // namespace

Json slide_json(const SlideState& slide) {
  const wire::Status& status = slide.status;
  const bool is_done = status.state() == wire::Status::DONE;
  Json facts{{"id", status.slide_id()},
             {"state", lower_case(wire::Status::State_Name(status.state()))},
             {"provisional", !is_done},
             {"frames",
              {{"expected", or_null(slide.frames_expected)},
               {"received", status.frames_received()},
               {"missing", status.frames_missing()},
               {"backlog", std::max(status.frames_received(), status.frames_analysed()) - status.frames_analysed()}}},
             {"seconds_left", or_null(slide.seconds_left)},
             {"finished", is_done ? Json(slide.finished) : Json()}};
  facts.update(census_json({counts_of(status), slide.tissue_mm2, slide.flagged, slide.flagged_mm2}));
  facts.update({{"notices", std::vector<std::string>(status.notices().begin(), status.notices().end())},
                {"stain_model", name_json(status.stain_model())},
                {"nucleus_model", name_json(status.nucleus_model())}});
  return facts;
}

Json overview_json(const ServiceState& state) {
  const std::vector<Warning> found = warnings_for(state);
  Json warnings = Json::array(), slides = Json::array();
  for (const Warning& warning : found)
    warnings.push_back({{"kind", warning.kind},
                        {"severity", warning.is_fault ? "fault" : "warning"},
                        {"slide_id", warning.slide_id.empty() ? Json() : Json(warning.slide_id)},
                        {"problem", warning.problem},
                        {"remedy", warning.remedy}});
  for (const SlideState& slide : state.slides) slides.push_back(slide_json(slide));
  return {{"format_version", kOverviewFormatVersion},
          {"program", "scanstain " SCANSTAIN_VERSION},
          {"uptime_s", state.uptime_s},
          {"health", found.empty() ? Json("ok") : warnings.front().at("severity")},
          {"warnings", warnings},
          {"slides", slides},
          {"last_finished", state.last_finished ? slide_json(*state.last_finished) : Json()},
          {"device",
           {{"temperature_c", or_null(state.temperature_c)},
            {"power_w", or_null(state.power_w)},
            {"disk_free_bytes", state.disk.free_bytes},
            {"memory_available_bytes", or_null(state.available_memory_bytes)}}},
          {"models", state.models}};
}

std::string metrics_text(const ServiceState& state) {
  Metrics metrics;
  metrics.declare("build_info", "The program's version.");
  metrics.sample(1, {{"version", SCANSTAIN_VERSION}});
  metrics.declare("model_info", "The models that the next slide gets.");
  for (const char* kind : {"stain", "nuclei"}) {
    const Json& model = state.models.at(kind);
    metrics.sample(
        1,
        {{"kind", kind}, {"name", model.at("name")}, {"sha256", model.at("sha256")}, {"backend", model.at("backend")}});
  }
  metrics.single("uptime_seconds", "Since the service started.", state.uptime_s);
  metrics.single("frames_received_total", "Frames stored since the start.", state.frames_stored);
  metrics.single("slides_finished_total", "Slides finished since the start.", state.slides_finished);
  metrics.single("unfinished_slides", "Slides in the spool.", state.slides.size());
  metrics.single("disk_free_bytes", "On the data folder's disk.", state.disk.free_bytes);
  metrics.single("memory_available_bytes", "For the service.", or_null(state.available_memory_bytes));
  metrics.single("temperature_celsius", "Of the hottest thermal zone.", or_null(state.temperature_c));
  metrics.single("power_watts", "Of the module.", or_null(state.power_w));
  const std::vector<Warning> warnings = warnings_for(state);
  metrics.declare("warnings", "Standing warnings of each kind.");
  for (const char* kind : kWarningKinds)
    metrics.sample(std::ranges::count_if(warnings, [&](const Warning& warning) { return warning.kind == kind; }),
                   {{"kind", kind}});
  const auto for_slides = [&](const char* name, const char* help, const char* key) {
    metrics.declare(name, help);
    for (const SlideState& slide : state.slides) {
      const Json values = slide_json(slide).at(key);
      for (const auto& [kind, value] : values.items())
        metrics.sample(value, {{"slide", slide.status.slide_id()}, {"kind", kind}});
    }
  };
  for_slides("slide_frames", "Of each unfinished slide.", "frames");
  for_slides("slide_cells", "Provisional counts of each unfinished slide.", "cells");
  return metrics.lines;
}

}  // namespace scanstain
