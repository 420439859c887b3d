#include <iostream>

#include "io/slide_choices.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {
namespace {

struct ConvertArguments {
  InputChoices input;
  Path output;
  bool quiet = false;
};

void convert(const ConvertArguments& arguments) {
  const ReadChoices& choices = arguments.input.reading;
  ConsoleProgress progress(arguments.quiet);
  const SlideFile file = open_slide_file(arguments.input.path);
  const Scene scene(file, one_scene(file, arguments.input.scene, progress));
  SlideInfo info = scene.info();
  const int judged = choices.channel.empty() ? named_nuclear_channel(info).value_or(0)
                                             : find_channel(info, choices.channel, "--channel");
  const PlaneChoice plane = choose_plane(scene, judged, choices);
  if (choices.pixel_size_um)
    info.pixel_size_um = info.pixel_height_um = choose_pixel_size_um(info, choices.pixel_size_um);
  for (size_t i = 0; i < info.channel_names.size(); ++i)
    if (info.channel_names[i].empty()) info.channel_names[i] = info.channel_aliases[i];
  const SceneSlide slide(scene, plane, choices.threads);
  ThreadPool pool(choices.threads);
  save_slide(slide, info, arguments.output, file.files, pool, progress);
  for (const auto& notices : {info.notices, plane_notices(scene, plane, choices)})
    for (const std::string& notice : notices) progress.note(notice);
  for (int channel = 0; channel < std::ssize(info.channel_names); ++channel)
    if (const auto notice = grey_scale_notice(slide, channel)) progress.note(*notice);
}

}  // namespace

void add_convert_command(CLI::App& app) {
  const auto arguments = std::make_shared<ConvertArguments>();
  CLI::App& command = *app.add_subcommand("convert", "Save every channel of a scene as a pyramidal OME-TIFF");
  command.footer("Example: scanstain convert slide.czi --scene 1 -o scene.ome.tif");
  add_input_options(command, arguments->input, "the first");
  command.add_option("-o,--output", arguments->output, "The OME-TIFF to write")->required();
  add_threads_option(command, arguments->input.reading.threads);
  add_quiet_flag(command, arguments->quiet);
  command.callback([arguments] { convert(*arguments); });
}

}  // namespace scanstain
