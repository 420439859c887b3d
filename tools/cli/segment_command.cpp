#include <iostream>

#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"
#include "tools/sections/sections_job.h"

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

size_t segment_glomeruli(const SegmentArguments& arguments) {
  ConsoleProgress progress(arguments.quiet);
  const InputChoices& input = arguments.input;
  return write_glomeruli({input.path, input.scene, input.reading}, arguments.diameter_px, arguments.model,
                         arguments.engine, arguments.output, progress);
}

CLI::App& add_kind(CLI::App& parent, const char* plural, const char* one, double largest_px, const char* output_help,
                   SegmentArguments& arguments) {
  CLI::App& command = *parent.add_subcommand(plural, text("Give each ", one, " its own number"));
  add_input_options(command, arguments.input, "the first");
  command.add_option("--diameter", arguments.diameter_px, text("Of a typical ", one, ", in pixels"))
      ->check(within(3, largest_px))
      ->excludes("--pixel-size");
  command.add_option("-o,--output", arguments.output, output_help)->required();
  command.add_option("--model", arguments.model, text("A ", one, " model (default: the starter model)"));
  add_engine_options(command, arguments.engine);
  add_quiet_flag(command, arguments.quiet);
  return command;
}

}  // namespace

void add_segment_command(CLI::App& app) {
  const auto arguments = std::make_shared<SegmentArguments>();
  CLI::App& parent = *app.add_subcommand("segment", "Write a label image")->require_subcommand(1);
  parent.footer("Example: scanstain segment nuclei cells.tif -o labels.tif --diameter 20");
  add_kind(parent, "nuclei", "nucleus", 300, "The label image, a TIFF with 16 bits, or 32 if it needs them", *arguments)
      .callback([arguments] { std::cout << segment(*arguments) << " nuclei\n"; });
  add_kind(parent, "glomeruli", "glomerulus", 4000, "A TIFF of labels, or by its name .geojson or .csv", *arguments)
      .footer("Example: scanstain segment glomeruli kidney.svs -o glomeruli.geojson")
      ->callback([arguments] { std::cout << segment_glomeruli(*arguments) << " glomeruli\n"; });
}

}  // namespace scanstain
