#include <iostream>

#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {
namespace {

struct SegmentArguments {
  InputChoices input;
  std::optional<double> diameter_px;
  Path output, model;
  EngineOptions engine;
  bool quiet = false;
};

int64_t segment(const SegmentArguments& arguments) {
  ConsoleProgress progress(arguments.quiet);
  const SlideFile file = open_slide_file(arguments.input.path);
  const SlideInput input(file, one_scene(file, arguments.input.scene, progress), arguments.input.reading,
                         !arguments.diameter_px);
  return segment_file(input, arguments.diameter_px, chosen_model(arguments.model, ModelKind::kNuclei), arguments.engine,
                      arguments.output, progress);
}

}  // namespace

void add_segment_command(CLI::App& app) {
  const auto arguments = std::make_shared<SegmentArguments>();
  CLI::App& parent = *app.add_subcommand("segment", "Write a label image")->require_subcommand(1);
  parent.footer("Example: scanstain segment nuclei cells.tif -o labels.tif --diameter 20");
  CLI::App& command = *parent.add_subcommand("nuclei", "Give each nucleus its own number");
  add_input_options(command, arguments->input, "the first");
  command.add_option("--diameter", arguments->diameter_px, "Of a typical nucleus, in pixels")
      ->check(within(3, 300))
      ->excludes("--pixel-size");
  command.add_option("-o,--output", arguments->output, "The label image, a TIFF with 16 bits, or 32 if it needs them")
      ->required();
  command.add_option("--model", arguments->model, "A nucleus model (default: the starter model)");
  add_engine_options(command, arguments->engine);
  add_quiet_flag(command, arguments->quiet);
  command.callback([arguments] { std::cout << segment(*arguments) << " nuclei\n"; });
}

}  // namespace scanstain
