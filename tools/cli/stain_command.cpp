#include <iostream>

#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {
namespace {

struct StainArguments {
  InputChoices input;
  Path folder, model, nucleus_model;
  EngineOptions engine;
  bool quiet = false;
};

Counts stain(const StainArguments& arguments) {
  const SlideInput input(arguments.input);
  ConsoleProgress progress(arguments.quiet);
  Networks networks(chosen_model(arguments.model, ModelKind::kStain),
                    chosen_model(arguments.nucleus_model, ModelKind::kNuclei), arguments.engine, progress);
  ThreadPool pool(arguments.engine.threads);
  return stain_file(input, networks, arguments.folder, pool, progress).counts;
}

}  // namespace

void add_stain_command(CLI::App& app) {
  const auto arguments = std::make_shared<StainArguments>();
  CLI::App& command = *app.add_subcommand("stain", "Write virtual CD3 and CD8, every nucleus, counts and a report");
  command.footer("Example: scanstain stain slide.ome.tif -o results --channel DAPI");
  add_input_options(command, arguments->input);
  command.add_option("-o,--output", arguments->folder, "The folder for the results")->required();
  command.add_option("--model", arguments->model, "A staining model (default: the starter model)");
  command.add_option("--nucleus-model", arguments->nucleus_model, "A nucleus model (default: the starter model)");
  add_engine_options(command, arguments->engine);
  add_quiet_flag(command, arguments->quiet);
  command.callback([arguments] {
    const Counts counts = stain(*arguments);
    std::cout << counts.total << " nuclei; predicted " << counts.cd3 << " CD3+ and " << counts.cd8 << " CD8+\n"
              << "Report: " << printable(arguments->folder / "report.html") << '\n';
  });
}

}  // namespace scanstain
