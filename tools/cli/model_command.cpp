#include <iostream>

#include "common/json.h"
#include "model/model_file.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {
namespace {

struct ModelArguments {
  Path model;
  bool json = false;
};

void show_model(const Model& model, bool as_json) {
  const Graph& graph = model.network.graph;
  const WindowGrid grid = window_grid(graph);
  Json facts = parse_json(settings_text(model));
  facts.update({{"parameters", count_parameters(graph)},
                {"multiply_adds_a_pixel",
                 std::llround(graph.multiply_adds(grid.side_px(), grid.side_px()) / grid.side_px() / grid.side_px())},
                {"window_px", grid.side_px()},
                {grid.blended ? "blended_margin_px" : "halo_px", grid.margin_px},
                {"sha256", model.sha256}});
  if (as_json) {
    for (const auto& [heading, body] : model.card) facts["card"][heading] = body;
    std::cout << json_text(facts) << '\n';
    return;
  }
  for (const auto& [name, value] : facts.items())
    std::cout << name << ": " << printable(value.is_string() ? value.get<std::string>() : json_text(value)) << '\n';
  for (const auto& [heading, body] : model.card) std::cout << printable(heading) << ": " << printable(body) << '\n';
  std::cout << '\n';
}

}  // namespace

void add_model_command(CLI::App& app) {
  const auto arguments = std::make_shared<ModelArguments>();
  CLI::App& parent = *app.add_subcommand("model", "Inspect model files")->require_subcommand(1);
  parent.footer("Example: scanstain model info my.model");
  CLI::App& command = *parent.add_subcommand("info", "Verify a model, and show its settings and card");
  command.add_option("MODEL", arguments->model, "A model file (default: both starter models)");
  command.add_flag("--json", arguments->json, "Print one line of JSON for each model");
  command.callback([arguments] {
    show_model(chosen_model(arguments->model, ModelKind::kStain), arguments->json);
    if (arguments->model.empty()) show_model(starter_model(ModelKind::kNuclei), arguments->json);
  });
}

}  // namespace scanstain
