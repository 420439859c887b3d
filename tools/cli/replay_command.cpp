#include <iomanip>
#include <iostream>

#include "firmware-host/health/service_state.h"
#include "firmware-host/service/admission.h"
#include "tools/cli/console_progress.h"
#include "tools/cli/service_options.h"
#include "tools/replay/replay.h"

namespace scanstain {
namespace {

struct ReplayArguments {
  InputChoices input;
  std::string slide_id, orientation = "plain";
  AccessChoices access;
  ReplaySettings settings;
  std::pair<int, int> frame_px{settings.scanner.frame_width, settings.scanner.frame_height};
  std::pair<double, double> origin_um;
  double patience_s = 60;
  bool has_no_plan = false, prints_times = false, quiet = false;
};

void print_times(int index, Seconds sent, Seconds stored) {
  std::cout << std::fixed << std::setprecision(4) << R"({"frame":)" << index << R"(,"sent_s":)" << sent.count()
            << R"(,"stored_s":)" << stored.count() << '}' << std::endl;
}

wire::Status play(ReplayArguments arguments, const SlideFile& file, int scene, const std::string& suffix,
                  const ServiceAccess& access) {
  ScannerSettings& scanner = arguments.settings.scanner;
  std::tie(scanner.frame_width, scanner.frame_height) = arguments.frame_px;
  scanner.origin_um = {arguments.origin_um.first, arguments.origin_um.second};
  scanner.orientation = named_orientation(arguments.orientation);
  arguments.settings.has_plan = !arguments.has_no_plan;
  arguments.settings.patience = Seconds(arguments.patience_s);

  const SlideInput input(file, scene, arguments.input.reading);
  wire::Begin begin = describe_slide(input.slide->info(), input.channel, input.pixel_size_um);
  arguments.slide_id = arguments.slide_id.empty() ? slide_id_for(input.path, suffix) : arguments.slide_id + suffix;
  check_slide_id(arguments.slide_id);
  begin.set_slide_id(arguments.slide_id);
  const bool is_first_plane = scene == 0 && input.plane.z == 0 && input.plane.t == 0;
  const std::string plane = is_first_plane ? "" : text(' ', scene, ' ', input.plane.z, ' ', input.plane.t);
  begin.set_scan_key(scan_key(input.path, text(file_signature(file), input.channel, plane)));
  ConsoleProgress progress(arguments.quiet);
  try {
    return replay(*input.slide, input.channel, begin, arguments.settings, access, progress,
                  arguments.prints_times ? print_times : FrameTimer());
  } catch (const Interrupted& interruption) {
    throw Interrupted(interruption.signal, "the same command resumes the slide");
  }
}

void conclude(const wire::Status& status) {
  if (status.state() == wire::Status::ABORTED) throw Error("the slide was aborted");
  if (status.state() == wire::Status::FAILED)
    throw Error("the service has the frames and will try again, but it failed: ",
                status.notices().empty() ? "" : status.notices(0));
  for (const std::string& notice : status.notices()) std::cerr << printable(notice) << '\n';
  if (status.state() != wire::Status::DONE) {
    std::cout << status.frames_received() << " frame(s) stored. Results will be in "
              << printable(status.result_folder()) << '\n';
    return;
  }
  std::cout << counts_sentence(counts_of(status))
            << "\nReport: " << printable(Path(status.result_folder()) / "report.html") << '\n';
}

/// Each scene is a slide of its own.
void play_scenes(const ReplayArguments& arguments, const ServiceAccess& access) {
  const SlideFile file = open_slide_file(arguments.input.path);
  const bool names_scenes = file.specimens().size() > 1 && (!arguments.input.scene || arguments.slide_id.empty());
  for (const int scene : chosen_scenes(file, arguments.input.scene))
    conclude(play(arguments, file, scene, names_scenes ? '-' + scene_label(scene) : "", access));
}

}  // namespace

void add_replay_command(CLI::App& app) {
  const auto arguments = std::make_shared<ReplayArguments>();
  ReplaySettings& settings = arguments->settings;
  CLI::App& command = *app.add_subcommand("replay", "Play a slide to the service as a scanner would");
  command.footer("Example: scanstain replay slide.ome.tif --to localhost:7420 --order serpentine --fps 3 --wait");
  add_input_options(command, arguments->input, "every one, each as a slide");
  add_access_options(command, arguments->access);
  command.add_option("--slide-id", arguments->slide_id, "Names the result folder (default: the file's name)");
  command.add_flag("--wait", settings.waits, "Wait for the results, and print the counts");
  command.add_option("--fps", settings.frames_per_s, "Frames a second (default: as fast as they are taken)")
      ->check(within(0, 1e6));
  command.add_flag("--no-plan", arguments->has_no_plan, "Do not tell the service which frames will come");
  command.add_flag("--times", arguments->prints_times, "Print when each frame was sent and stored, as JSON lines");
  add_quiet_flag(command, arguments->quiet);
  command.add_option("--frame", arguments->frame_px, "Width and height in pixels (default: 2752x2208)")
      ->delimiter('x')
      ->check(within(1, 32768));
  command.add_option("--origin", arguments->origin_um, "X,Y: the stage position of the slide's corner, in micrometres")
      ->delimiter(',')
      ->check(within(-1e6, 1e6));
  command.option_defaults()->always_capture_default();
  command.add_option("--order", settings.scanner.order, "comb goes down each column")
      ->transform(CLI::IsMember({"raster", "serpentine", "comb", "shuffled"}, CLI::ignore_case));
  command.add_option("--overlap", settings.scanner.overlap, "The least share of a frame that the next one repeats")
      ->check(within(0, 0.75));
  command.add_option("--prescan", settings.prescan_frames, "Frames to send first, for the statistics")
      ->check(within(0, 1000));
  command.add_option("--shading", settings.scanner.shading, "The share of the light that a corner loses")
      ->check(within(0, 0.7));
  command.add_option("--dark", settings.scanner.dark_level, "The camera's offset in the slide, which is not shaded")
      ->check(within(0, 65535));
  command.add_option("--jitter", settings.scanner.jitter_px, "The most pixels by which the stage misses")
      ->check(within(0, 1000));
  command.add_option("--stage", arguments->orientation,
                     "How its axes lie, which the service is not told: flip-x, flip-xy, swap, ...");
  command.add_option("--drop-links", settings.dropped_links, "How many times the link breaks during a frame")
      ->check(within(0, 1e6));
  command.add_option("--patience", arguments->patience_s, "Seconds to keep trying a service that has gone")
      ->check(within(0, 1e6));
  command.add_option("--seed", settings.scanner.seed, "For the shuffle, the jitter and the dropped links");
  command.callback([arguments, &app] { play_scenes(*arguments, arguments->access.resolve(app)); });
}

}  // namespace scanstain
