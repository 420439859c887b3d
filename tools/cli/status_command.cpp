#include <unistd.h>

#include <iostream>
#include <thread>

#include "common/json.h"
#include "io/html_page.h"
#include "tools/cli/console_progress.h"
#include "tools/cli/service_options.h"

namespace scanstain {
namespace {

struct StatusArguments {
  AccessChoices access;
  bool json = false, watches = false;
};

std::string words(const Json& value) { return printable(value.get<std::string>()); }
std::string model_words(const Json& model) {
  return text(words(model.at("name")), " (", words(model.at("sha256")).substr(0, 12), ')');
}

std::string slide_text(const Json& slide) {
  const Json &frames = slide.at("frames"), &left = slide.at("seconds_left"), &ratio = slide.at("cd8_over_cd3");
  const auto cells = [&](const char* key, const char* label) {
    const Json& density = slide.at("cells_per_mm2").at(key);
    return text(grouped(slide.at("cells").at(key)), ' ', label,
                density.is_null() ? "" : text(" (", grouped(density), "/mm²)"));
  };
  std::string lines =
      text("\n", words(slide.at("id")), ": ", words(slide.at("state")),
           left.is_null() ? "" : ", about " + duration_text(left) + " left", "\n  Frames       ", frames.at("received"),
           frames.at("expected").is_null() ? "" : text(" of ", frames.at("expected")), " received, ",
           frames.at("missing"), " missing, ", frames.at("backlog"), " in the backlog\n",
           slide.at("provisional") ? "  Provisional  " : "  Final        ", cells("total", "nuclei"), ", ",
           cells("cd3", "CD3+"), ", ", cells("cd8", "CD8+"), ratio.is_null() ? "" : ", CD8/CD3 " + fixed(ratio, 2),
           "\n  Model        ", model_words(slide.at("stain_model")), '\n');
  for (const Json& notice : slide.at("notices")) lines += text("  Notice       ", words(notice), '\n');
  return lines;
}

std::string status_text(const Json& status) {
  std::string lines = status.at("warnings").empty() ? "All is well.\n" : "";
  for (const Json& warning : status.at("warnings"))
    lines += text(warning.at("severity") == "fault" ? "FAULT: " : "WARNING: ",
                  warning.at("slide_id").is_null() ? "" : words(warning.at("slide_id")) + ": ",
                  words(warning.at("problem")), "\n  ", words(warning.at("remedy")), '\n');
  if (status.at("slides").empty()) lines += "No slide is being scanned.\n";
  if (!status.at("last_finished").is_null()) lines += slide_text(status.at("last_finished"));
  for (const Json& slide : status.at("slides")) lines += slide_text(slide);
  const Json &models = status.at("models"), &device = status.at("device");
  lines += text("\n", words(status.at("program")), ", up for ", duration_text(status.at("uptime_s")), ", slot ",
                words(models.at("slot")), '\n');
  for (const auto& [kind, label] : {std::pair("stain", "  Staining     "), std::pair("nuclei", "  Nuclei       ")})
    lines += text(label, model_words(models.at(kind)), " on ", words(models.at(kind).at("backend")), ", ",
                  words(models.at(kind).at("precision")), '\n');
  const auto reading = [&](const char* key, const char* unit) {
    return device.at(key).is_null() ? "" : text(", ", fixed(device.at(key), 1), unit);
  };
  return text(lines, "  Device       ", gigabytes(device.at("disk_free_bytes")), " of disk free",
              reading("temperature_c", " °C"), reading("power_w", " W"), '\n');
}

void show_status(const StatusArguments& arguments, const ServiceAccess& access) {
  wire::Request request;
  request.mutable_inspect();
  const bool redraws = arguments.watches && !arguments.json && isatty(STDOUT_FILENO) != 0;
  for (std::optional<ServiceLink> link; std::cout; std::this_thread::sleep_for(Seconds(1))) {
    std::string shown;
    try {
      if (!link) link.emplace(access);
      const Json status = parse_json(link->ask(request, Seconds(10)).report().json());
      shown = arguments.json ? status.dump(-1, ' ', true) + '\n' : status_text(status);
    } catch (const LinkLost& lost) {
      if (!arguments.watches) throw;
      link.reset();
      shown = (arguments.json ? json_text({{"health", "unreachable"}, {"problem", lost.what()}})
                              : text("NO CONTACT: ", lost.what())) +
              '\n';
    }
    std::cout << (redraws ? "\033[H\033[2J" : "") << shown << std::flush;
    if (!arguments.watches) return;
  }
}

}  // namespace

void add_status_command(CLI::App& app) {
  const auto arguments = std::make_shared<StatusArguments>();
  CLI::App& command = *app.add_subcommand("status", "Show what the console shows, as text");
  command.footer("Example: scanstain status --watch");
  add_access_options(command, arguments->access);
  command.add_flag("--watch", arguments->watches, "Show it every second, also across restarts of the service");
  command.add_flag("--json", arguments->json, "Print it as one line of JSON");
  command.callback([arguments, &app] { show_status(*arguments, arguments->access.resolve(app)); });
}

}  // namespace scanstain
