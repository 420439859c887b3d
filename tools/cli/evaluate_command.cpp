#include <iomanip>
#include <iostream>

#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"
#include "tools/training/evaluation_report.h"
#include "tools/training/training_job.h"

namespace scanstain {
namespace {

struct EvaluateArguments {
  Path model, nucleus_model, folder = "evaluation";
  DataChoices data;
  EngineOptions engine;
  bool json = false, quiet = false;
};

void evaluate(const EvaluateArguments& arguments) {
  const Model model = checked_kind(model_or_starter(arguments.model, ModelKind::kStain), ModelKind::kStain, "MODEL");
  const Model nucleus_model =
      checked_kind(chosen_model(arguments.nucleus_model, ModelKind::kNuclei), ModelKind::kNuclei, "--nucleus-model");
  OutputFiles files(arguments.folder, arguments.data.paths());
  File &page = files.create("evaluation.html"), &figures = files.create("evaluation.json");
  ThreadPool pool(arguments.engine.threads);
  const auto set = open_stained_set(arguments.data, "test", files.folder(), pool);
  Evaluation evaluation;
  {
    ConsoleProgress progress(arguments.quiet);
    set->load(model.pixel_size_um, model.range_rule, pool, progress);
    evaluation =
        evaluate_model(*set, set->whole(), model, nucleus_model, {false, false}, arguments.engine, pool, progress);
  }
  page.append(evaluation_page(model, evaluation));
  const std::string json = evaluation_json(model, evaluation);
  figures.append(json);
  files.commit();
  if (arguments.json) {
    std::cout << json;
    return;
  }
  for (const std::vector<std::string>& row : figure_rows(evaluation))
    std::cout << std::left << std::setw(24) << row[0] << std::right << std::setw(10) << row[1] << std::setw(10)
              << row[2] << '\n';
  if (evaluation.replacements) std::cout << replacement_sentence(*evaluation.replacements) << '\n';
  std::cout << "Report: " << printable(files.folder() / "evaluation.html") << '\n';
}

}  // namespace

void add_evaluate_command(CLI::App& app) {
  const auto arguments = std::make_shared<EvaluateArguments>();
  CLI::App& command = *app.add_subcommand("evaluate", "Measure a staining model against slides with real stains");
  command.footer("Example: scanstain evaluate my.model a.ome.tif b.ome.tif -o evaluation");
  command.add_option("MODEL", arguments->model, "A staining model, or the word starter")->required();
  add_data_options(command, arguments->data);
  command.add_option("-o,--output", arguments->folder,
                     "The folder for the report and the figures (default: evaluation)");
  command.add_option("--nucleus-model", arguments->nucleus_model, "A nucleus model (default: the starter model)");
  add_engine_options(command, arguments->engine);
  command.add_flag("--json", arguments->json, "Print the figures as JSON");
  add_quiet_flag(command, arguments->quiet);
  command.callback([arguments] { evaluate(*arguments); });
}

}  // namespace scanstain
