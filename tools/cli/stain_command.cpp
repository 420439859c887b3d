#include <iostream>

#include "firmware-host/summary.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {
namespace {

struct StainArguments {
  InputChoices input;
  Path folder, statistics;
  ModelChoices models;
  EngineOptions engine;
  bool quiet = false;
};

Counts stain(const StainArguments& arguments) {
  const SlideInput input(arguments.input);
  std::optional<Normalisation> given;
  if (!arguments.statistics.empty() && !(given = read_summary(arguments.statistics).normalisation))
    throw Error("--statistics: ", arguments.statistics.string(),
                " has none; that slide showed no tissue, or is from version 0.1");
  ConsoleProgress progress(arguments.quiet);
  Networks networks(arguments.models.load_stain(), arguments.models.load_nuclei(), arguments.engine, progress);
  ThreadPool pool(arguments.engine.threads);
  return stain_file(input, networks, arguments.folder, pool, progress, given).counts;
}

}  // namespace

void add_stain_command(CLI::App& app) {
  const auto arguments = std::make_shared<StainArguments>();
  CLI::App& command = *app.add_subcommand("stain", "Write virtual CD3 and CD8, every nucleus, counts and a report");
  command.footer("Example: scanstain stain slide.ome.tif -o results --channel DAPI");
  add_input_options(command, arguments->input);
  command.add_option("-o,--output", arguments->folder, "The folder for the results")->required();
  command.add_option("--statistics", arguments->statistics,
                     "Normalise as in this summary.json (default: the slide's own)");
  add_model_options(command, arguments->models);
  add_engine_options(command, arguments->engine);
  add_quiet_flag(command, arguments->quiet);
  command.callback([arguments] {
    std::cout << counts_sentence(stain(*arguments)) << '\n'
              << "Report: " << printable(arguments->folder / "report.html") << '\n';
  });
}

}  // namespace scanstain
