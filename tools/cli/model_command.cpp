#include <iostream>

#include "common/json.h"
#include "io/float_tiff.h"
#include "io/slide_choices.h"
#include "model/import/paper_generator.h"
#include "tools/bare_network.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {
namespace {

struct ModelArguments {
  Path model, input, output;
  bool json = false;
  std::string name;
  std::optional<double> pixel_size_um;
  std::optional<uint32_t> dropout_seed;
  EngineOptions engine;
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

void import_model(const ModelArguments& arguments) {
  OutputFiles files(arguments.output.parent_path(), {arguments.input});
  File& file = files.create(arguments.output.filename());
  Model model = import_paper_generator(arguments.input);
  model.name = arguments.name.empty() ? arguments.output.stem().string() : arguments.name;
  model.pixel_size_um = arguments.pixel_size_um.value_or(model.pixel_size_um);
  const ModelCard card = model.card;
  file.append(serialise_model(std::move(model)));
  files.commit();
  for (const auto& [heading, body] : card) std::cout << heading << ": " << printable(body) << '\n';
  std::cout << "Model: " << printable(arguments.output) << '\n';
}

void apply_model(const ModelArguments& arguments) {
  EngineOptions engine = arguments.engine;
  if (!engine.precision && (engine.backend == "auto" || engine.backend == "cpu"))
    engine.precision = Precision::kFloat32;
  const ImageF input = read_float_tiff(arguments.input);
  OutputFiles files(arguments.output.parent_path(), {arguments.input, arguments.model});
  File& file = files.create(arguments.output.filename());
  write_float_tiff(file, apply_network(load_model(arguments.model).network, input, engine, arguments.dropout_seed));
  files.commit();
}

void add_import_command(CLI::App& parent, const std::shared_ptr<ModelArguments>& arguments) {
  CLI::App& command = *parent.add_subcommand("import", "Convert a generator that the HoechstGAN authors' code saved");
  command.footer("Example: scanstain model import latest_net_G.pth -o paper.model");
  command.add_option("CHECKPOINT", arguments->input, "A .pth file; nothing in it is executed")->required();
  command.add_option("-o,--output", arguments->output, "The model file")->required();
  command.add_option("--name", arguments->name, "The model's name (default: the file's)");
  command
      .add_option("--pixel-size", arguments->pixel_size_um, "That it was trained at, in micrometres (default: 0.227)")
      ->check(within(kFinestPixelUm, kCoarsestPixelUm));
  command.callback([arguments] { import_model(*arguments); });
}

void add_apply_command(CLI::App& parent, const std::shared_ptr<ModelArguments>& arguments) {
  CLI::App& command = *parent.add_subcommand("apply", "Run the bare network on one image, by default in float32");
  command.footer("Example: scanstain model apply paper.model in.tif out.tif");
  command.add_option("MODEL", arguments->model, "A model file")->required();
  command.add_option("IN", arguments->input, "A TIFF with one float32 channel, on [-1, 1]")->required();
  command.add_option("OUT", arguments->output, "A float32 TIFF with a page for each output channel")->required();
  command.add_option("--dropout", arguments->dropout_seed, "Keep the paper's dropout on, with this seed")
      ->check(within(0, 1e9));
  add_device_options(command, arguments->engine);
  command.callback([arguments] { apply_model(*arguments); });
}

}  // namespace

void add_model_command(CLI::App& app) {
  const auto arguments = std::make_shared<ModelArguments>();
  CLI::App& parent = *app.add_subcommand("model", "Inspect, import, apply and sign models")->require_subcommand(1);
  parent.footer("Example: scanstain model info my.model");
  CLI::App& command = *parent.add_subcommand("info", "Verify a model, and show its settings and card");
  command.add_option("MODEL", arguments->model, "A model file (default: the starter models)");
  command.add_flag("--json", arguments->json, "Print one line of JSON for each model");
  command.callback([arguments] {
    show_model(chosen_model(arguments->model, ModelKind::kStain), arguments->json);
    if (!arguments->model.empty()) return;
    for (const ModelKind kind : {ModelKind::kNuclei, ModelKind::kGlomeruli})
      show_model(starter_model(kind), arguments->json);
  });
  add_import_command(parent, arguments);
  add_apply_command(parent, arguments);
  add_signing_commands(parent);
}

}  // namespace scanstain
